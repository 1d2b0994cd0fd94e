import { addIcon, closeIcon } from '@jupyterlab/ui-components';
import React, { useRef, useState } from 'react';

import type { Attachment } from '../state/draft';
import { IconButton } from './controls';
import { type Command, useObserved, useServices } from './services';

const FROM_NOTEBOOK: [Command, string][] = [
  ['attach-notebook', 'Active notebook'],
  ['attach-cell', 'Active cell'],
  ['attach-selection', 'Selection']
];

export function AttachmentChips(): JSX.Element {
  const { draft } = useServices().chat;
  const attachments = useObserved(draft, state => state.attachments);
  const uploading = useObserved(draft, state => state.uploading);
  const remove = (attachment: Attachment, chip: HTMLElement) => {
    // In the message box, one Enter too many would send the message.
    const neighbours = [chip.nextElementSibling, chip.previousElementSibling];
    neighbours.find(other => other instanceof HTMLButtonElement)?.focus();
    draft.detach(attachment);
  };
  return (
    <div className="orion-Chips">
      {attachments.map(attachment => (
        <button
          key={JSON.stringify(attachment)}
          aria-label={`Remove ${attachment.label}`}
          onClick={({ currentTarget }) => remove(attachment, currentTarget)}
        >
          <span>{attachment.label}</span>
          <closeIcon.react tag="span" />
        </button>
      ))}
      {uploading > 0 && <span role="status">Uploading…</span>}
    </div>
  );
}

export function AttachMenu(): JSX.Element {
  const { chat, can, run } = useServices();
  const [isOpen, setOpen] = useState(false);
  const chooser = useRef<HTMLInputElement>(null);
  const close = () => {
    setOpen(false);
    run('show');
  };
  const upload = ({ target }: React.ChangeEvent<HTMLInputElement>) => {
    [...(target.files ?? [])].forEach(chat.upload);
    target.value = '';
  };
  const onKeyDown = (event: React.KeyboardEvent) => {
    const { key, currentTarget, target } = event;
    const items = [...currentTarget.querySelectorAll<HTMLElement>('[role=menuitem]:enabled')];
    const index = items.indexOf(target as HTMLElement);
    const next = { ArrowDown: (index + 1) % items.length, ArrowUp: index - 1, Home: 0, End: -1 }[
      key
    ];
    if (key === 'Escape' && isOpen) {
      currentTarget.querySelector('button')!.focus();
      setOpen(false);
    } else if (next !== undefined) {
      event.preventDefault();
      setOpen(true);
      items.at(next)?.focus();
    }
  };
  return (
    <div
      onBlur={({ currentTarget, relatedTarget }) =>
        currentTarget.contains(relatedTarget) || setOpen(false)
      }
      onKeyDown={onKeyDown}
    >
      <IconButton
        icon={addIcon}
        label="Attach"
        aria-haspopup="menu"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      />
      <input ref={chooser} type="file" multiple hidden onChange={upload} />
      {isOpen && (
        <div
          className="orion-Menu"
          role="menu"
          aria-label="Attach"
          onMouseDown={event => event.preventDefault()}
          onClick={close}
        >
          <button role="menuitem" tabIndex={-1} autoFocus onClick={() => chooser.current!.click()}>
            Upload files…
          </button>
          {FROM_NOTEBOOK.map(([command, label]) => (
            <button
              key={command}
              role="menuitem"
              tabIndex={-1}
              disabled={!can(command)}
              onClick={() => run(command)}
            >
              {label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
