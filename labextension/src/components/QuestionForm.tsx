import React, { useEffect, useRef, useState } from 'react';

import type { AnswerRequest, Question } from '../api/types';
import { Diff, singleClick } from './controls';
import { Code } from './Markdown';
import { useServices } from './services';

type Decision = AnswerRequest['decision'];

const FORMS: Record<Question['kind'], { label: string; yes: string; no: string; field?: string }> =
  {
    approval: {
      label: 'Approval',
      yes: 'Allow once',
      no: 'Deny',
      field: 'Why not? (optional)'
    },
    trust: { label: 'Trust', yes: 'Trust and run', no: 'Deny' },
    save: { label: 'New agent', yes: 'Save', no: 'Deny', field: 'What should change? (optional)' },
    words: { label: 'Question', yes: 'Answer', no: 'Skip', field: 'Your answer' }
  };

const READING_MS = 500;

interface Props {
  question: Question;
  onAnswer: (answer: AnswerRequest) => void;
}

export function QuestionForm({ question, onAnswer }: Props): JSX.Element {
  const [text, setText] = useState('');
  const { kind } = question;
  const form = FORMS[kind];
  const { run } = useServices();
  const section = useRef<HTMLElement>(null);
  const answer = (decision: Decision) => () => {
    onAnswer({ question_id: question.id, decision, text });
    run('show');
  };

  // A question can appear under a pointer that is still clicking on the one before it.
  const [isNew, setNew] = useState(kind !== 'words');
  useEffect(() => {
    const timer = setTimeout(() => setNew(false), READING_MS);
    return () => clearTimeout(timer);
  }, []);
  const allow = (decision: Decision) => ({
    disabled: isNew,
    onClick: singleClick(answer(decision))
  });

  // So that code is not approved unread, the shortcut needs a new key press on a form that has been
  // in view.
  useEffect(() => {
    const panel = section.current!.closest<HTMLElement>('.orion-Panel')!;
    let inViewSince = Infinity;
    const observer = new IntersectionObserver(
      entries => (inViewSince = entries.at(-1)!.intersectionRatio > 0.5 ? Date.now() : Infinity),
      { threshold: 0.5 }
    );
    const onKeyDown = (event: KeyboardEvent) => {
      const isShortcut = event.key === 'Enter' && (event.ctrlKey || event.metaKey) && !event.repeat;
      const isLatest = [...panel.querySelectorAll('.orion-Question')].at(-1) === section.current;
      const isTyping = (event.target as HTMLInputElement).value;
      if (
        isShortcut &&
        isLatest &&
        !isTyping &&
        kind === 'approval' &&
        Date.now() - inViewSince > READING_MS
      ) {
        onAnswer({ question_id: question.id, decision: 'once' });
      }
    };
    observer.observe(section.current!);
    panel.addEventListener('keydown', onKeyDown);
    return () => {
      observer.disconnect();
      panel.removeEventListener('keydown', onKeyDown);
    };
  }, [kind, onAnswer, question.id]);

  const onKeyDown = (event: React.KeyboardEvent) => {
    if (event.key === 'Enter' && text && !event.nativeEvent.isComposing) {
      event.preventDefault();
      answer(kind === 'words' ? 'once' : 'deny')();
    }
  };
  const yes = (
    <button
      className="orion-Button orion-mod-primary"
      aria-keyshortcuts={kind === 'approval' ? 'Control+Enter' : undefined}
      {...allow('once')}
    >
      {kind === 'approval' && !question.code && !question.diff.length ? 'Allow' : form.yes}
      {kind === 'approval' && <kbd aria-hidden>Ctrl ↵</kbd>}
    </button>
  );
  const no = (
    <button className="orion-Button" onClick={answer('deny')}>
      {form.no}
    </button>
  );
  const field = form.field && (
    <input
      className="orion-Field"
      aria-label={form.field}
      placeholder={form.field}
      value={text}
      onChange={event => setText(event.target.value)}
      onKeyDown={onKeyDown}
    />
  );
  return (
    <section ref={section} className="orion-Question" data-kind={kind} aria-label={form.label}>
      <p role="alert">
        {kind !== 'trust' && <span className="orion-Quiet">/{question.agent} asks</span>}
        {question.text}
      </p>
      {question.diff.length > 0 ? (
        <Diff parts={question.diff} of="lines" />
      ) : (
        question.code && <Code source={question.code} language={question.language} />
      )}
      {kind === 'approval' && ['code', 'notebook'].includes(question.scope) ? (
        <>
          <div className="orion-Buttons">
            {yes}
            <button className="orion-Button" {...allow('chat')}>
              For this chat
            </button>
            <button
              className="orion-Button"
              {...allow('workspace')}
              title="Undo with: jupyter orion revoke"
            >
              Always in this workspace
            </button>
          </div>
          <div className="orion-Question-field">
            {field}
            {no}
          </div>
        </>
      ) : (
        <>
          {field}
          <div className="orion-Buttons">
            {yes}
            {no}
          </div>
        </>
      )}
    </section>
  );
}
