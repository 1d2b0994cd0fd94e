import {
  addIcon,
  folderIcon,
  historyIcon,
  launchIcon,
  treeViewIcon
} from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import { ChatList } from './ChatList';
import { Composer } from './Composer';
import { IconButton } from './controls';
import { Conversation } from './Conversation';
import { baseName } from './format';
import { ModelDialog } from './ModelDialog';
import { useObserved, useServices } from './services';
import { Welcome } from './Welcome';

export function Panel(): JSX.Element {
  const { chat, can, run } = useServices();
  const {
    isReady,
    turns,
    models,
    listing,
    showsChats,
    chat: open
  } = useObserved(chat, state => state);
  const workspace = open?.workspace ?? listing?.workspace;
  const [showsModels, setShowsModels] = useState(false);
  const connect = () => setShowsModels(true);
  const startNew = () => {
    chat.startNew();
    run('show');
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
        <IconButton icon={addIcon} label="New chat" onClick={startNew} />
        <IconButton
          icon={historyIcon}
          label="Chats"
          aria-pressed={showsChats}
          onClick={() => chat.showChats(!showsChats)}
        />
        <IconButton icon={treeViewIcon} label="Agents" onClick={() => run('agents')} />
        {can('move') && (
          <IconButton
            icon={launchIcon}
            label="Move between the sidebar and the main area"
            onClick={() => run('move')}
          />
        )}
      </div>
      {showsChats ? (
        <ChatList onChosen={() => run('show')} />
      ) : (
        <>
          <div className="orion-Body">
            {turns.length ? <Conversation /> : isReady && <Welcome onConnect={connect} />}
          </div>
          <Composer onConnect={connect} />
        </>
      )}
      {showsModels && models && (
        <ModelDialog state={models} onClose={() => setShowsModels(false)} />
      )}
    </>
  );
}
