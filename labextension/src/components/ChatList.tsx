import { Time } from '@jupyterlab/coreutils';
import React, { useEffect } from 'react';

import { baseName } from './facts';
import { useObserved, useServices } from './services';

export function ChatList({ onChosen }: { onChosen: () => void }): JSX.Element {
  const { chat } = useServices();
  const chats = useObserved(chat, state => state.chats);
  useEffect(() => chat.refreshChats(), [chat]);
  return (
    <nav className="orion-Chats" aria-label="Chats">
      {chats.map(({ id, title, workspace, updated }) => (
        <button key={id} onClick={() => void chat.open(id).then(onChosen)}>
          <span>{title}</span>
          <span className="orion-Quiet">
            {baseName(workspace)} · {Time.formatHuman(updated)}
          </span>
        </button>
      ))}
      {chats.length === 0 && <p className="orion-Quiet">No chats yet.</p>}
    </nav>
  );
}
