import { closeIcon } from '@jupyterlab/ui-components';
import React, { useLayoutEffect, useMemo, useRef, useState } from 'react';

import {
  callableAgents,
  type Command,
  commandsIn,
  GENERAL,
  matchingCommands
} from '../state/commands';
import { sendIcon } from './icons';
import { optionId, Palette, PALETTE_ID } from './Palette';
import { useObserved, useServices } from './services';

const MOST_OPTIONS = 100;

export function Composer(): JSX.Element {
  const { chat, openNotebook } = useServices();
  const { text, listing, agent, followUp, isSending, problem } = useObserved(chat, state => state);
  const field = useRef<HTMLTextAreaElement>(null);
  // Both belong to the text that they were set for, so typing resets them.
  const [highlight, setHighlight] = useState({ text, index: 0 });
  const [dismissedFor, dismiss] = useState<string | null>(null);
  const commands = useMemo(() => commandsIn(listing), [listing]);
  const options =
    dismissedFor === text ? [] : matchingCommands(commands, text).slice(0, MOST_OPTIONS);
  const active = highlight.text === text ? Math.min(highlight.index, options.length - 1) : 0;

  useLayoutEffect(() => {
    const { style } = field.current!;
    style.height = '';
    style.height = text && `${field.current!.scrollHeight}px`;
  }, [text]);

  const complete = ({ name }: Command) => chat.setText(`/${name} `);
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
    if (key === 'Enter' && (!option || text === `/${option.name}`)) {
      return chat.send;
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
          commands={options}
          active={active}
          onChoose={complete}
          onEdit={path => openNotebook(listing!.workspace, path)}
        />
      )}
      {problem && (
        <p className="orion-Remark orion-mod-error" role="alert">
          {problem}
        </p>
      )}
      <ParameterHints />
      <div className="orion-Composer-box">
        <textarea
          ref={field}
          rows={2}
          aria-label="Message Orion"
          aria-autocomplete="list"
          aria-controls={options.length ? PALETTE_ID : undefined}
          aria-activedescendant={options.length ? optionId(active) : undefined}
          placeholder={
            followUp ? `Ask ${followUp.agent} about that run` : 'Ask, or type / for agents'
          }
          value={text}
          onChange={event => chat.setText(event.target.value)}
          onKeyDown={onKeyDown}
        />
        <div className="orion-Composer-bar">
          {followUp ? (
            <button
              className="orion-Button"
              title="Cancel the follow-up"
              onClick={() => chat.setFollowUp(null)}
            >
              Following up {followUp.agent} <closeIcon.react tag="span" />
            </button>
          ) : (
            <select
              aria-label="Agent"
              value={agent}
              onFocus={chat.refreshListing}
              onChange={event => chat.setAgent(event.target.value)}
            >
              <option value="">Any agent</option>
              {callableAgents(listing)
                .filter(({ name }) => name !== GENERAL)
                .map(({ name }) => (
                  <option key={name}>{name}</option>
                ))}
            </select>
          )}
          <button
            className="orion-IconButton orion-Send"
            aria-label="Send"
            title="Send (Enter)"
            disabled={isSending || !text.trim()}
            onClick={() => void chat.send()}
          >
            <sendIcon.react tag="span" />
          </button>
        </div>
      </div>
    </div>
  );
}

function ParameterHints(): JSX.Element | null {
  const { text, listing } = useObserved(useServices().chat, state => state);
  const name = /^\/(\S+)\s/.exec(text)?.[1];
  const parameters = listing?.agents
    .find(agent => agent.name === name)
    ?.parameters.filter(({ name }) => name !== 'task');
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
