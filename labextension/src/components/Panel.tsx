import { addIcon, folderIcon, historyIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import { ChatList } from './ChatList';
import { Composer } from './Composer';
import { Conversation } from './Conversation';
import { baseName } from './facts';
import { useObserved, useServices } from './services';
import { Welcome } from './Welcome';

export function Panel(): JSX.Element {
  const { chat, focusComposer } = useServices();
  const isReady = useObserved(chat, state => state.isReady);
  const turnCount = useObserved(chat, state => state.turns.length);
  const workspace = useObserved(chat, state => state.chat?.workspace ?? state.listing?.workspace);
  // Sending a message leaves the list, as it changes the count.
  const [listedAt, setListedAt] = useState<number | null>(null);
  const showsChats = listedAt === turnCount;
  const startNew = () => {
    chat.startNew();
    setListedAt(null);
    focusComposer();
  };
  return (
    <>
      <div className="orion-Header">
        <h2>Orion</h2>
        {workspace && (
          <span className="orion-Workspace" title={`Workspace: ${workspace}`}>
            <folderIcon.react tag="span" />
            <span>{baseName(workspace)}</span>
          </span>
        )}
        <button
          className="orion-IconButton"
          aria-label="Chats"
          title="Chats"
          aria-pressed={showsChats}
          onClick={() => setListedAt(showsChats ? null : turnCount)}
        >
          <historyIcon.react tag="span" />
        </button>
        <button
          className="orion-IconButton"
          aria-label="New chat"
          title="New chat"
          onClick={startNew}
        >
          <addIcon.react tag="span" />
        </button>
      </div>
      <div className="orion-Body">
        {showsChats ? (
          <ChatList onChosen={() => setListedAt(null)} />
        ) : turnCount ? (
          <Conversation />
        ) : (
          isReady && <Welcome />
        )}
      </div>
      <Composer />
    </>
  );
}
