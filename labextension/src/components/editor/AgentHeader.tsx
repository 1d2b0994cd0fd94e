import React, { useCallback, useEffect, useState } from 'react';

import type { DraftReport } from '../../api/types';
import type { AgentSettings } from '../../state/agentSettings';
import { messageOf, type Observable } from '../../state/observable';
import { AgentIcon } from '../AgentIcon';
import { Problems } from '../agents/AgentTable';
import { Alert, Diff, Modal } from '../controls';
import { useLoaded, useObserved, useServices } from '../services';
import { SettingsForm } from './SettingsForm';

const TYPING_PAUSE_MS = 250;

export interface OpenAgentState {
  /** The definition's path on the Orion drive. */
  path: string;
  isReadOnly: boolean;
  settings: AgentSettings;
}

/** An open definition. Its state is replaced at every edit. */
export interface OpenAgent extends Observable<OpenAgentState> {
  content(): object;
  changeSettings: (changes: AgentSettings) => void;
  /** Label the cells by their roles, and offer completions in those that delegate. */
  decorateCells(report: DraftReport): void;
  openTagMenu(below: Element): void;
  setDescription(index: number, text: string): void;
  save(): Promise<void>;
}

export function AgentHeader({ document }: { document: OpenAgent }): JSX.Element {
  const { chat, documents, run } = useServices();
  const state = useObserved(document, state => state);
  const check = useCallback(
    () => chat.client.checkDraft(state.path, document.content()),
    [chat, document, state]
  );
  const { value: report, error } = useLoaded(check, TYPING_PAUSE_MS);
  const [showsSettings, setShowsSettings] = useState(false);
  const [isRewriting, setRewriting] = useState(false);
  const [problem, setProblem] = useState<string | null>(null);
  useEffect(() => report && document.decorateCells(report), [document, report]);

  const agent = report?.agent;
  const folder = state.path.slice(0, Math.max(0, state.path.lastIndexOf('/@')));
  const attempt = (work: () => Promise<unknown>) => () => {
    setProblem(null);
    work().catch(error => setProblem(messageOf(error)));
  };
  const copy = attempt(async () => {
    const { workspace, path } = await chat.client.createAgent(folder, agent!.name, true);
    await documents.open(workspace, path);
  });
  const tryIt = attempt(async () => {
    await document.save();
    await chat.enter(folder);
    run('show');
    const text = `/${agent!.name} `;
    const lacksFile = agent!.parameters.some(
      parameter => parameter.is_input_path && !parameter.default
    );
    return lacksFile ? chat.draft.setText(text) : chat.start({ text: text.trim() });
  });

  return (
    <>
      <div className="orion-Bar">
        {agent && <AgentIcon name={agent.name} icon={agent.icon} />}
        <h2>{agent ? `/${agent.name}` : 'Sub-agent'}</h2>
        <button
          className="orion-Button"
          aria-haspopup="menu"
          disabled={state.isReadOnly}
          onClick={({ currentTarget }) => document.openTagMenu(currentTarget)}
        >
          Tag cell
        </button>
        <button
          className="orion-Button"
          aria-expanded={showsSettings}
          onClick={() => setShowsSettings(!showsSettings)}
        >
          Settings
        </button>
        {state.path.includes('@built-in/') ? (
          <button className="orion-Button" disabled={!agent} onClick={copy}>
            Edit a workspace copy
          </button>
        ) : (
          <button
            className="orion-Button"
            disabled={!agent || state.isReadOnly}
            onClick={() => setRewriting(true)}
          >
            Optimize description
          </button>
        )}
        <button className="orion-Button orion-mod-primary" disabled={!agent} onClick={tryIt}>
          Try it
        </button>
      </div>
      <Alert text={problem ?? error} />
      <div role="status">
        <Problems problems={report?.problems ?? []} />
      </div>
      {showsSettings && (
        <SettingsForm
          settings={state.settings}
          others={report?.others ?? []}
          defaultRun={agent?.run ?? 'all'}
          isReadOnly={state.isReadOnly}
          onChange={document.changeSettings}
        />
      )}
      {isRewriting && report && (
        <Rewrite
          document={document}
          onAccept={text => document.setDescription(report.header_cells[1], text)}
          onClose={() => setRewriting(false)}
        />
      )}
    </>
  );
}

function Rewrite({
  document,
  onAccept,
  onClose
}: {
  document: OpenAgent;
  onAccept: (text: string) => void;
  onClose: () => void;
}): JSX.Element {
  const { client } = useServices().chat;
  const { value, error, isStale } = useLoaded(
    useCallback(
      () => client.rewriteDescription(document.state.path, document.content()),
      [client, document]
    )
  );
  const accept = () => {
    onAccept(value!.description);
    onClose();
  };
  return (
    <Modal label="Optimize description" onClose={onClose}>
      <h2>Optimize description</h2>
      {isStale && <p role="status">The model is writing…</p>}
      <Alert text={error} />
      {value && <Diff parts={value.diff} of="words" />}
      <div className="orion-Buttons">
        <button className="orion-Button" onClick={onClose}>
          Keep mine
        </button>
        <button className="orion-Button orion-mod-primary" disabled={!value} onClick={accept}>
          Accept
        </button>
      </div>
    </Modal>
  );
}
