import { closeIcon } from '@jupyterlab/ui-components';
import React from 'react';

import type { Definition, Overview, Problem, AgentStatus } from '../../api/types';
import type { AgentSettings } from '../../state/agentSettings';
import { GENERAL } from '../../state/completions';
import { AgentIcon } from '../AgentIcon';
import { usageFacts } from '../format';

export interface AgentActions {
  open: (path: string) => void;
  edit: (agent: Definition) => void;
  change: (agent: Definition, changes: AgentSettings) => void;
  trust: (agent: Definition) => void;
  rename: (agent: Definition) => void;
  remove: (name: string, path: string) => void;
  copyLink: (agent: Definition) => void;
}

const SOURCES: Record<Definition['source'], string> = {
  'built-in': 'Built-in',
  'home-agents': '~/.agents',
  'home-orion': '~/.orion',
  agents: '.agents',
  orion: '.orion'
};
const HEADINGS = ['Agent', 'Source', 'Model', 'Keywords', 'Delegates to', 'Trust', 'Usage'];

export function AgentTable({
  overview,
  actions
}: {
  overview: Overview;
  actions: AgentActions;
}): JSX.Element {
  const loaded = new Set(overview.agents.map(({ agent }) => agent.path));
  const broken = overview.problems.filter(
    ({ path, severity }) => severity === 'error' && !loaded.has(path)
  );
  return (
    <div className="orion-Table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {HEADINGS.map(heading => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {overview.agents.map(status => (
            <Row
              key={status.agent.name}
              {...status}
              problems={overview.problems.filter(({ path }) => path === status.agent.path)}
              actions={actions}
            />
          ))}
          {broken.map(problem => (
            <tr key={problem.path}>
              <th scope="row">/{problem.name}</th>
              <td colSpan={HEADINGS.length - 1}>
                <Problems problems={[problem]} />
                <div className="orion-Table-actions">
                  <button onClick={() => actions.open(problem.path)}>Edit</button>
                  <button onClick={() => actions.remove(problem.name, problem.path)}>Delete</button>
                </div>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Row({
  agent,
  overrides,
  trusted,
  usage,
  problems,
  actions
}: AgentStatus & { problems: Problem[]; actions: AgentActions }): JSX.Element {
  const { archived, keywords, collaborators } = agent.options;
  const isBuiltIn = agent.source === 'built-in';
  const copies = isBuiltIn ? 'This makes a copy in the workspace' : undefined;
  const unlink = (name: string) =>
    actions.change(agent, { collaborators: collaborators.filter(other => other !== name) });
  return (
    <tr>
      <th scope="row">
        <div className="orion-Line">
          <AgentIcon name={agent.name} icon={agent.icon} />/{agent.name}
          {archived && <span className="orion-Tag">archived</span>}
        </div>
        <p className="orion-Quiet orion-Clamped" title={agent.description}>
          {agent.description}
        </p>
        <Problems problems={problems} />
        <div className="orion-Table-actions">
          <button title={copies} onClick={() => actions.edit(agent)}>
            Edit
          </button>
          {(archived || agent.name !== GENERAL) && (
            <button
              title={copies}
              onClick={() => actions.change(agent, { archived: !archived || undefined })}
            >
              {archived ? 'Restore' : 'Archive'}
            </button>
          )}
          <button onClick={() => actions.copyLink(agent)}>Copy link</button>
          {!isBuiltIn && <button onClick={() => actions.rename(agent)}>Rename</button>}
          {!isBuiltIn && (
            <button onClick={() => actions.remove(agent.name, agent.path)}>Delete</button>
          )}
        </div>
      </th>
      <td title={agent.path}>
        {SOURCES[agent.source]}
        {overrides && (
          <div className="orion-Quiet">overrides {SOURCES[overrides].toLowerCase()}</div>
        )}
      </td>
      <td>{agent.model ?? <span className="orion-Quiet">Default</span>}</td>
      <td>{keywords.join(', ')}</td>
      <td>
        <div className="orion-Chips">
          {collaborators.map(name => (
            <button
              key={name}
              aria-label={`Unlink ${name === '*' ? 'all' : name}`}
              title={copies ?? 'Unlink'}
              onClick={() => unlink(name)}
            >
              <span>{name === '*' ? 'All agents' : name}</span>
              <closeIcon.react tag="span" />
            </button>
          ))}
        </div>
        {agent.steps.length > 0 && <p>Steps: {inOrder(agent.steps)}</p>}
        {!collaborators.length && !agent.steps.length && (
          <span className="orion-Quiet">Works alone</span>
        )}
      </td>
      <td>
        <div>{trusted ? 'Trusted' : 'Untrusted'}</div>
        {!trusted && (
          <button className="orion-Link" onClick={() => actions.trust(agent)}>
            Review
          </button>
        )}
      </td>
      <td className="orion-Quiet" title={`In the last 30 days: ${usageFacts(usage).join(', ')}`}>
        {usage.model_calls
          ? usageFacts({ ...usage, cached_tokens: 0, cache_saving: 0 }).join(', ')
          : 'None'}
      </td>
    </tr>
  );
}

export function Problems({ problems }: { problems: Problem[] }): JSX.Element {
  return (
    <>
      {problems.map(({ severity, message }) => (
        <p key={message} className={`orion-Remark orion-mod-${severity}`}>
          {message}
        </p>
      ))}
    </>
  );
}

/** The agents of one cell run at once, and the cells one after another. */
const inOrder = (steps: Definition['steps']): string =>
  [...Map.groupBy(steps, ({ cell }) => cell).values()]
    .map(together => together.map(({ agent }) => agent).join(' + '))
    .join(' → ');
