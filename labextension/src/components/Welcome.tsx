import React, { useCallback } from 'react';

import type { Definition } from '../api/types';
import { callableAgents, GENERAL, PROFILER, quoted } from '../state/completions';
import { AgentIcon } from './AgentIcon';
import { singleClick } from './controls';
import { plural } from './format';
import { orionIcon } from './icons';
import { useLoaded, useObserved, useServices } from './services';

const MOST_AGENTS = 5;
const READS: Record<string, RegExp | undefined> = {
  [PROFILER]: /\.(csv|tsv|parquet|xlsx)$/i,
  'notebook-reviewer': /\.ipynb$/i,
  'paper-reviewer': /\.pdf$/i
};

export function Welcome({ onConnect }: { onConnect: () => void }): JSX.Element {
  const { chat } = useServices();
  const listing = useObserved(chat, state => state.listing);
  const models = useObserved(chat, state => state.models);
  const picked = useObserved(chat.draft, state => state.agent);
  const callable = callableAgents(listing).filter(({ name }) => name !== GENERAL);
  const stepNames = new Set(callable.flatMap(({ steps }) => steps.map(({ agent }) => agent)));
  const agents = callable.filter(({ name }) => READS[name] ?? !stepNames.has(name));
  const own = callable.find(({ name }) => name === picked);
  const keyed = models?.providers.find(({ has_key }) => has_key);
  return (
    <div className="orion-Welcome">
      {own ? <AgentIcon name={own.name} icon={own.icon} /> : <orionIcon.react width="40px" />}
      <h3>{own?.title ?? 'Agents that are notebooks'}</h3>
      <p>
        {own?.description ?? 'Each runs in its own kernel and leaves a notebook that you can open.'}
      </p>
      <Starters agents={own ? [own].filter(({ name }) => READS[name]) : agents} />
      {models && !models.model && (
        <p>
          These work with no model. To ask questions,{' '}
          <button className="orion-Link" onClick={onConnect}>
            {keyed ? `use your ${keyed.name} key` : 'connect a model'}
          </button>
          .
        </p>
      )}
    </div>
  );
}

/** Suggests agents. A click runs one that has an input here, and otherwise starts a message. */
function Starters({ agents }: { agents: Definition[] }): JSX.Element {
  const { chat, listFolder, run } = useServices();
  const folder = useObserved(chat, state => state.folder);
  const isSending = useObserved(chat, state => state.isSending);
  const { value: entries = [], isStale } = useLoaded(
    useCallback(() => listFolder(folder), [folder, listFolder])
  );

  const starter = ({ name, icon, description, steps, parameters }: Definition) => {
    if (steps.length && !parameters.some(one => one.is_input_path && !one.default)) {
      const detail = `Run its team: ${plural(steps.length, 'step')} in a fixed order`;
      return { name, icon, isReady: true, detail, start: () => chat.start({ text: `/${name}` }) };
    }
    const file = entries.find(entry => !entry.isFolder && READS[name]?.test(entry.name))?.name;
    if (file) {
      return {
        name,
        icon,
        isReady: true,
        detail: `Run it on ${file}`,
        start: () => chat.start({ text: `/${name} ${quoted(file)}` })
      };
    }
    if (name === PROFILER) {
      const start = () =>
        chat.start(
          chat.client.sample(folder).then(path => ({ text: `/${name}`, attachments: [path] }))
        );
      return { name, icon, isReady: true, detail: 'Run it on a sample table of penguins', start };
    }
    const start = () => {
      chat.draft.setText(`/${name} `);
    };
    return { name, icon, isReady: false, detail: description, start };
  };

  const starters = isStale
    ? []
    : agents.map(starter).sort((a, b) => Number(b.isReady) - Number(a.isReady));
  return (
    <>
      {starters.slice(0, MOST_AGENTS).map(({ name, icon, detail, isReady, start }) => (
        <button
          key={name}
          data-ready={isReady}
          disabled={isSending}
          onClick={singleClick(() => {
            void start();
            run('show');
          })}
        >
          <AgentIcon name={name} icon={icon} />
          <strong>/{name}</strong>
          <span>{detail}</span>
        </button>
      ))}
    </>
  );
}
