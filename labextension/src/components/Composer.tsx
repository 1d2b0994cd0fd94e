import { closeIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useLayoutEffect, useRef, useState } from 'react';
import { flushSync } from 'react-dom';

import { callableAgents, commandedAgent, type Completion, GENERAL } from '../state/completions';
import { canSend } from '../state/draft';
import { AttachmentChips, AttachMenu } from './Attachments';
import { ComposerContext } from './ComposerContext';
import { Alert, IconButton } from './controls';
import { sendIcon } from './icons';
import { optionId, Palette, PALETTE_ID } from './Palette';
import { useObserved, useOpenNotebook, useServices } from './services';
import { useCompletions } from './useCompletions';

/** Long enough that moving through the palette with the arrow keys starts no kernels. */
const WARM_AFTER_MS = 250;

export function Composer({ onConnect }: { onConnect: () => void }): JSX.Element {
  const { chat } = useServices();
  const { draft } = chat;
  const openNotebook = useOpenNotebook();
  const { listing, models, isSending, problem } = useObserved(chat, state => state);
  const message = useObserved(draft, state => state);
  const { text, agent, followUp } = message;
  const field = useRef<HTMLTextAreaElement>(null);
  // Each of these is stored with the text that it was set for, so typing resets them.
  const [highlight, setHighlight] = useState({ text, index: 0 });
  const [dismissedFor, dismiss] = useState<string | null>(null);
  const [caret, setCaret] = useState({ text, at: 0 });
  // Only a mention completes in the middle of a message.
  const isInMention =
    caret.text === text && /(^|\s)@("[^"]*|\S*)$/.test(text.slice(0, caret.at).slice(-2000));
  const rest = isInMention && /^\s/.test(text.slice(caret.at)) ? text.slice(caret.at) : '';
  const completions = useCompletions(text.slice(0, text.length - rest.length));
  const options = dismissedFor === text ? [] : completions;
  const active =
    highlight.text === text ? Math.max(0, Math.min(highlight.index, options.length - 1)) : 0;

  const named =
    /^\/(\S+) /.exec(options.at(active)?.text ?? text)?.[1] ??
    (agent || (/^[^/]/.test(text) ? GENERAL : ''));
  const kernel = useObserved(chat.kernel, state => state.kernel?.kernel);
  const steered = chat.steeredTurn()?.state.run;
  useEffect(() => {
    const timer = named ? setTimeout(() => chat.warm(named), WARM_AFTER_MS) : undefined;
    return () => clearTimeout(timer);
  }, [chat, named, kernel]);

  useLayoutEffect(() => {
    const { style } = field.current!;
    style.height = '';
    style.height = text && `${field.current!.scrollHeight}px`;
  }, [text]);

  const complete = (option: Completion) => {
    if (option.file) {
      draft.pick(option.file, chat.state.folder);
    }
    flushSync(() =>
      draft.setText(option.text + (option.text.endsWith(' ') ? rest.replace(/^ /, '') : rest))
    );
    field.current!.setSelectionRange(option.text.length, option.text.length);
  };
  const type = (text: string) => {
    draft.setText(text);
    if (problem) {
      chat.report(null);
    }
  };
  const move = (step: number) =>
    setHighlight({ text, index: (active + step + options.length) % options.length });

  const actionFor = ({
    key,
    shiftKey,
    nativeEvent
  }: React.KeyboardEvent): (() => unknown) | undefined => {
    const option = options.at(active);
    if (nativeEvent.isComposing || shiftKey) {
      return undefined;
    }
    if (key === 'Enter' && (!option || option.text === `${text} `)) {
      return chat.send;
    }
    if (key === 'ArrowUp' && !text) {
      return chat.recall;
    }
    const inPalette: Record<string, (() => void) | undefined> = {
      Enter: () => complete(option!),
      Tab: () => complete(option!),
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      Escape: () => dismiss(text)
    };
    return option && inPalette[key];
  };

  const onKeyDown = (event: React.KeyboardEvent) => {
    const action = actionFor(event);
    if (action) {
      event.preventDefault();
      event.stopPropagation();
      action();
    }
  };

  return (
    <div className="orion-Composer">
      {options.length > 0 && (
        <Palette
          options={options}
          active={active}
          onChoose={complete}
          onEdit={path => openNotebook(listing!.workspace, path)}
        />
      )}
      <Alert text={problem} />
      {!options.length && <ParameterHints text={text} />}
      {steered && text.trim() && (
        <p className="orion-Steering">
          <span className="orion-Quiet">
            {steered.question ? 'This answers the question.' : 'This goes to the run at work.'}
          </span>
          <button className="orion-Link" onClick={() => void chat.send({ asNewRun: true })}>
            Start a new run instead
          </button>
        </p>
      )}
      <ComposerContext />
      <div className="orion-Composer-box">
        <AttachmentChips />
        <textarea
          ref={field}
          rows={2}
          aria-label="Message Orion"
          aria-autocomplete="list"
          aria-controls={options.length ? PALETTE_ID : undefined}
          aria-activedescendant={options.length ? optionId(active) : undefined}
          placeholder={
            isSending
              ? 'Sending…'
              : followUp
                ? `Ask ${followUp.agent} about that run`
                : steered
                  ? 'Add to or correct the run at work'
                  : 'Ask, / for agents, @ for files'
          }
          value={text}
          onChange={event => type(event.target.value)}
          onSelect={({ currentTarget }) =>
            setCaret({ text: currentTarget.value, at: currentTarget.selectionStart })
          }
          onKeyDown={onKeyDown}
        />
        <div className="orion-Composer-bar">
          <AttachMenu />
          {followUp ? (
            <button
              className="orion-Button"
              title="Cancel the follow-up"
              onClick={() => draft.setFollowUp(null)}
            >
              <span>Following up</span> <closeIcon.react tag="span" />
            </button>
          ) : (
            <select
              aria-label="Agent"
              value={agent}
              onFocus={chat.refreshListing}
              onChange={event => draft.setAgent(event.target.value)}
            >
              <option value="">Any agent</option>
              {[...new Set([...callableAgents(listing).map(({ name }) => name), agent])]
                .filter(name => name && name !== GENERAL)
                .map(name => (
                  <option key={name}>{name}</option>
                ))}
            </select>
          )}
          {models && (
            <button className="orion-ModelButton" title="Connect a model" onClick={onConnect}>
              {models.model.replace(/^.*\//, '') || 'No model'}
            </button>
          )}
          <IconButton
            icon={sendIcon}
            label="Send"
            className="orion-IconButton orion-Send"
            disabled={isSending || !canSend(message)}
            onClick={() => void chat.send()}
          />
        </div>
      </div>
    </div>
  );
}

function ParameterHints({ text }: { text: string }): JSX.Element | null {
  const listing = useObserved(useServices().chat, state => state.listing);
  const parameters = commandedAgent(listing, text)?.parameters.filter(
    ({ name }) => name !== 'task'
  );
  return parameters?.length ? (
    <dl className="orion-Hints" aria-label="Parameters" tabIndex={0}>
      {parameters.map(({ name, type, help }) => (
        <React.Fragment key={name}>
          <dt>{name}=</dt>
          <dd title={help}>{help || type}</dd>
        </React.Fragment>
      ))}
    </dl>
  ) : null;
}
