import { addIcon, closeIcon } from '@jupyterlab/ui-components';
import React, { useRef, useState } from 'react';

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
  return (
    <div className="orion-Chips">
      {attachments.map((attachment, index) => (
        <button
          key={index}
          aria-label={`Remove ${attachment.label}`}
          onClick={() => draft.detach(attachment)}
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
  return (
    <div
      onBlur={({ currentTarget, relatedTarget }) =>
        setOpen(isOpen && currentTarget.contains(relatedTarget))
      }
      onKeyDown={({ key }) => key === 'Escape' && close()}
    >
      <IconButton
        icon={addIcon}
        label="Attach"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      />
      <input ref={chooser} type="file" multiple hidden onChange={upload} />
      {isOpen && (
        <div className="orion-Menu" onMouseDown={event => event.preventDefault()} onClick={close}>
          <button onClick={() => chooser.current!.click()}>Upload files…</button>
          {FROM_NOTEBOOK.map(([command, label]) => (
            <button key={command} disabled={!can(command)} onClick={() => run(command)}>
              {label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
