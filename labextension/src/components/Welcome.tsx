import React from 'react';

import { callableAgents, GENERAL } from '../state/commands';
import { AgentIcon } from './AgentIcon';
import { orionIcon } from './icons';
import { useObserved, useServices } from './services';

const MOST_AGENTS = 5;

export function Welcome(): JSX.Element {
  const { chat, focusComposer } = useServices();
  const listing = useObserved(chat, state => state.listing);
  const agents = callableAgents(listing).filter(({ name }) => name !== GENERAL);
  const choose = (name: string) => {
    chat.setText(`/${name} `);
    focusComposer();
  };
  return (
    <div className="orion-Welcome">
      <orionIcon.react width="40px" />
      <h3>Agents that are notebooks</h3>
      <p>Each runs in its own kernel and leaves a notebook that you can open.</p>
      {agents.slice(0, MOST_AGENTS).map(({ name, icon, description }) => (
        <button key={name} onClick={() => choose(name)}>
          <AgentIcon name={name} icon={icon} />
          <strong>/{name}</strong>
          <span>{description}</span>
        </button>
      ))}
    </div>
  );
}
