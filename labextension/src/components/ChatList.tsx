import { Dialog, InputDialog, showDialog } from '@jupyterlab/apputils';
import { Time } from '@jupyterlab/coreutils';
import { deleteIcon, downloadIcon, editIcon, markdownIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useMemo, useState } from 'react';

import type { Chat, Result } from '../api/types';
import { Alert, IconButton } from './controls';
import { download } from './download';
import { baseName } from './format';
import { useLoaded, useObserved, useServices } from './services';
import { STATUS_LABELS, StatusIcon } from './Status';

const PAGE = 100;

export function ChatList({ onChosen }: { onChosen: () => void }): JSX.Element {
  const { chat: model } = useServices();
  const { client } = model;
  const { listVersion, problem } = useObserved(model, state => state);
  const [search, setSearch] = useState('');
  const [limit, setLimit] = useState(PAGE);
  const query = useMemo(() => ({ search, limit, listVersion }), [search, limit, listVersion]);
  const load = useCallback(async () => {
    // One more than is shown tells whether there are more.
    const found = await client.chats(query.search, query.limit + 1).catch(model.report);
    return found && { chats: found.slice(0, query.limit), hasMore: found.length > query.limit };
  }, [client, model, query]);
  const { chats, hasMore } = useLoaded(load, search ? 150 : 0).value ?? {};
  const act = (action: (chat: Chat) => Promise<unknown>, chat: Chat) => () => {
    model.report(null);
    action(chat).then(model.listChanged, model.report);
  };
  const type = (text: string) => {
    model.report(null);
    setSearch(text);
    setLimit(PAGE);
  };

  const rename = async ({ id, title }: Chat) => {
    const { value } = await InputDialog.getText({
      title: 'Rename chat',
      text: title,
      okLabel: 'Rename'
    });
    return value && client.renameChat(id, value);
  };
  const report = async ({ id, title }: Chat) =>
    download(await client.chatReport(id), title, '.html');
  const transcript = async ({ id, title }: Chat) =>
    download(new Blob([await client.chatAsMarkdown(id)], { type: 'text/markdown' }), title, '.md');
  const remove = async ({ id, title }: Chat) => {
    const { button } = await showDialog({
      title: 'Delete chat',
      body: `Delete “${title}” for good? Its run notebooks stay.`,
      buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: 'Delete' })],
      defaultButton: 0
    });
    return button.accept && model.remove(id);
  };

  return (
    <nav className="orion-Chats" aria-label="Chats">
      <input
        className="orion-Field"
        type="search"
        aria-label="Search chats"
        placeholder="Search chats"
        autoFocus
        value={search}
        onChange={event => type(event.target.value)}
      />
      <Alert text={problem} />
      <ul>
        {chats?.map(chat => (
          <li key={chat.id}>
            <button onClick={() => void model.open(chat.id).then(isOpen => isOpen && onChosen())}>
              <span>{chat.title}</span>
              <Details chat={chat} status={model.live.statusOf(chat.id)} />
            </button>
            <IconButton icon={editIcon} label="Rename" onClick={act(rename, chat)} />
            <IconButton icon={downloadIcon} label="Export" onClick={act(report, chat)} />
            <IconButton
              icon={markdownIcon}
              label="Export as Markdown"
              onClick={act(transcript, chat)}
            />
            <IconButton icon={deleteIcon} label="Delete" onClick={act(remove, chat)} />
          </li>
        ))}
        {hasMore && (
          <li>
            <button className="orion-Link" onClick={() => setLimit(limit + PAGE)}>
              Show older chats
            </button>
          </li>
        )}
      </ul>
      {chats?.length === 0 && (
        <p className="orion-Quiet">{search ? 'No chat holds that.' : 'No chats yet.'}</p>
      )}
    </nav>
  );
}

function Details({ chat, status }: { chat: Chat; status?: Result['status'] }): JSX.Element {
  const facts = status
    ? [STATUS_LABELS[status], baseName(chat.workspace)]
    : [baseName(chat.workspace), Time.formatHuman(chat.updated)];
  return (
    <span className="orion-Quiet">
      {status && <StatusIcon state={status} />}
      {facts.join(' · ')}
    </span>
  );
}
