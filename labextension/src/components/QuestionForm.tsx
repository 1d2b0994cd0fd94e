import React, { useState } from 'react';

import type { AnswerRequest, Question } from '../api/types';
import { Diff } from './controls';
import { Code } from './Markdown';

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

interface Props {
  question: Question;
  onAnswer: (answer: AnswerRequest) => void;
}

export function QuestionForm({ question, onAnswer }: Props): JSX.Element {
  const [text, setText] = useState('');
  const { kind } = question;
  const form = FORMS[kind];
  const answer = (decision: Decision) => () =>
    onAnswer({ question_id: question.id, decision, text });
  const onKeyDown = (event: React.KeyboardEvent) => {
    if (event.key === 'Enter' && text && !event.nativeEvent.isComposing) {
      answer(kind === 'words' ? 'once' : 'deny')();
    }
  };
  const yes = (
    <button
      className="orion-Button orion-mod-primary"
      aria-keyshortcuts={kind === 'words' ? undefined : 'Control+Enter'}
      onClick={answer('once')}
    >
      {form.yes}
      {kind !== 'words' && <kbd aria-hidden>Ctrl ↵</kbd>}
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
    <section className="orion-Question" data-kind={kind} aria-label={form.label}>
      <p role="alert">
        {kind !== 'trust' && <span className="orion-Quiet">{question.agent} asks</span>}
        {question.text}
      </p>
      {question.diff.length > 0 ? (
        <Diff parts={question.diff} of="lines" />
      ) : (
        question.code && <Code source={question.code} language={question.language} />
      )}
      {kind === 'approval' ? (
        <>
          <div className="orion-Buttons">
            {yes}
            <button className="orion-Button" onClick={answer('chat')}>
              For this chat
            </button>
            <button
              className="orion-Button"
              onClick={answer('workspace')}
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
