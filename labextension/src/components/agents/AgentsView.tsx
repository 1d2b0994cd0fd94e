import { Clipboard, Dialog, InputDialog, Notification, showDialog } from '@jupyterlab/apputils';
import { PageConfig, URLExt } from '@jupyterlab/coreutils';
import React, { lazy, Suspense, useCallback, useState } from 'react';

import type { Definition } from '../../api/types';
import type { AgentSettings } from '../../state/agentSettings';
import { messageOf } from '../../state/observable';
import { Alert, Modal } from '../controls';
import { Code } from '../Markdown';
import { baseName } from '../format';
import { useLoaded, useObserved, useServices } from '../services';
import { type AgentActions, AgentTable } from './AgentTable';

const Graph = lazy(() => import('./Graph'));

export function AgentsView(): JSX.Element {
  const { chat, documents, run } = useServices();
  const { client } = chat;
  const folder = useObserved(chat, state => state.folder);
  // Reload whenever the listing of agents is refreshed, since an agent may have changed.
  const listing = useObserved(chat, state => state.listing);
  const { value: overview, error } = useLoaded(
    useCallback(async () => listing && client.overview(folder), [client, folder, listing])
  );
  const [showsGraph, setShowsGraph] = useState(false);
  const [problem, setProblem] = useState<string | null>(null);
  const [toTrust, setToTrust] = useState<{
    name: string;
    script: string;
    fingerprint: string;
  } | null>(null);
  if (!overview) {
    return <Alert text={error} />;
  }

  const { workspace } = overview;
  const attempt = (work: Promise<unknown>) => {
    setProblem(null);
    void work.catch(error => setProblem(messageOf(error))).then(chat.refreshListing);
  };
  const editable = async ({ name, source, path }: Definition) =>
    source === 'built-in' ? (await client.createAgent(folder, name, true)).path : path;
  const remove = async (name: string, path: string) => {
    const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label: 'Delete' })];
    const { button } = await showDialog({
      title: `Delete /${name}`,
      body: `Move ${path} to the trash?`,
      buttons,
      defaultButton: 0
    });
    return button.accept && documents.remove(workspace, path);
  };
  const rename = async ({ name, path }: Definition) => {
    const { value } = await InputDialog.getText({
      title: `Rename /${name}`,
      text: name,
      okLabel: 'Rename'
    });
    return value && documents.rename(workspace, path, value);
  };
  const actions: AgentActions = {
    open: path => attempt(documents.open(workspace, path)),
    edit: agent => attempt(editable(agent).then(path => documents.open(workspace, path))),
    change: (agent, changes: AgentSettings) =>
      attempt(editable(agent).then(path => documents.changeSettings(workspace, path, changes))),
    trust: ({ name }) =>
      attempt(client.agent(folder, name).then(found => setToTrust({ name, ...found }))),
    rename: agent => attempt(rename(agent)),
    remove: (name, path) => attempt(remove(name, path)),
    copyLink: ({ name }) => {
      const page = URLExt.join(PageConfig.getBaseUrl(), 'lab/tree', URLExt.encodeParts(folder));
      Clipboard.copyToSystem(`${page}?orion=${encodeURIComponent(name)}`);
      Notification.info(`Copied the link to the page of /${name}.`, { autoClose: 3000 });
    }
  };

  return (
    <>
      <div className="orion-Bar">
        <h2 title={workspace}>Agents in {baseName(workspace)}</h2>
        <button
          className="orion-Button"
          aria-pressed={!showsGraph}
          onClick={() => setShowsGraph(false)}
        >
          Table
        </button>
        <button
          className="orion-Button"
          aria-pressed={showsGraph}
          onClick={() => setShowsGraph(true)}
        >
          Graph
        </button>
        <button className="orion-Button orion-mod-primary" onClick={() => run('new-agent')}>
          New sub-agent
        </button>
      </div>
      <Alert text={problem} />
      {toTrust && (
        <Modal label="Trust" onClose={() => setToTrust(null)}>
          <h2>Trust /{toTrust.name}?</h2>
          <p>A keyword or a model may then run this unasked.</p>
          <Code source={toTrust.script} language="python" />
          <div className="orion-Buttons">
            <button className="orion-Button" onClick={() => setToTrust(null)}>
              Cancel
            </button>
            <button
              className="orion-Button orion-mod-primary"
              onClick={() => {
                attempt(client.trust(folder, toTrust.name, toTrust.fingerprint));
                setToTrust(null);
              }}
            >
              Trust it
            </button>
          </div>
        </Modal>
      )}
      {showsGraph ? (
        <Suspense>
          <Graph agents={overview.agents.map(({ agent }) => agent)} onOpen={actions.open} />
        </Suspense>
      ) : (
        <AgentTable overview={overview} actions={actions} />
      )}
    </>
  );
}
