import { downloadIcon, saveIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useState } from 'react';

import type { Result } from '../api/types';
import { messageOf } from '../state/observable';
import { Alert, IconButton, Modal } from './controls';
import { baseName } from './format';
import { useLoaded, useServices } from './services';

const SHOWN_AT_FIRST = 5;
const PREVIEW_BYTES = 50_000;

export const isImage = (path: string): boolean => /\.(png|jpe?g|gif|webp)$/i.test(path);

export const ownFiles = (run: Result): string[] =>
  run.files.filter(({ change }) => change === 'in_run_folder').map(({ path }) => path);

/** Lists the files in a run's own folder, each to open, download or save to the workspace. */
export function RunFiles({ run }: { run: Result }): JSX.Element | null {
  const { client } = useServices().chat;
  const [showsAll, setShowsAll] = useState(false);
  const [dialog, setDialog] = useState<{ path: string; saves: boolean } | null>(null);
  const paths = ownFiles(run);
  const shown = showsAll ? paths : paths.slice(0, SHOWN_AT_FIRST);
  const Dialog = dialog?.saves ? SaveFile : Preview;
  const download = (path: string) =>
    Object.assign(document.createElement('a'), {
      href: client.fileUrl(run.run_id, path),
      download: baseName(path)
    }).click();
  return paths.length ? (
    <div className="orion-Files" role="group" aria-label="Files">
      {shown.map(path => (
        <div key={path} className="orion-Line">
          <button
            className="orion-Link"
            title={path}
            onClick={() => setDialog({ path, saves: false })}
          >
            {path.replace(/^.*?\.files\//, '')}
          </button>
          <IconButton
            icon={downloadIcon}
            label={`Download ${baseName(path)}`}
            onClick={() => download(path)}
          />
          <IconButton
            icon={saveIcon}
            label={`Save ${baseName(path)} to the workspace`}
            onClick={() => setDialog({ path, saves: true })}
          />
        </div>
      ))}
      {shown.length < paths.length && (
        <button className="orion-Link" onClick={() => setShowsAll(true)}>
          Show all {paths.length}
        </button>
      )}
      {dialog && <Dialog run={run} path={dialog.path} onClose={() => setDialog(null)} />}
    </div>
  ) : null;
}

interface DialogProps {
  run: Result;
  path: string;
  onClose: () => void;
}

/** Shows an image, or the start of a file as plain text. Nothing in it runs. */
function Preview({ run, path, onClose }: DialogProps): JSX.Element {
  const { client } = useServices().chat;
  const load = useCallback(
    () =>
      isImage(path)
        ? client.fileAsDataUrl(run.run_id, path)
        : client.startOfFile(run.run_id, path, PREVIEW_BYTES),
    [client, run.run_id, path]
  );
  const { value, error } = useLoaded(load);
  const isText = value !== undefined && !isImage(path) && !value.includes('\0');
  return (
    <Modal label={baseName(path)} onClose={onClose} className="orion-Modal orion-Preview">
      <h2>{baseName(path)}</h2>
      <Alert text={error} />
      {value && isImage(path) && <img src={value} alt={baseName(path)} />}
      {isText && <pre tabIndex={0}>{value}</pre>}
      {value && !isImage(path) && !isText && (
        <p>This is not text. Download it, or save it to the workspace.</p>
      )}
      <div className="orion-Buttons">
        <button className="orion-Button orion-mod-primary" onClick={onClose}>
          Close
        </button>
      </div>
    </Modal>
  );
}

function SaveFile({ run, path, onClose }: DialogProps): JSX.Element {
  const { chat, userNotebooks } = useServices();
  const [destination, setDestination] = useState(
    run.folder === '.' ? baseName(path) : `${run.folder}/${baseName(path)}`
  );
  const [problem, setProblem] = useState<string | null>(null);
  const save = (event: React.FormEvent) => {
    event.preventDefault();
    chat.client.saveFile(run.run_id, path, destination).then(
      () => {
        onClose();
        userNotebooks.reveal(run, chat.chatFolder ?? '', destination);
      },
      error => setProblem(messageOf(error))
    );
  };
  return (
    <Modal label="Save to the workspace" onClose={onClose}>
      <h2>Save to the workspace</h2>
      <Alert text={problem} />
      <form id="orion-save-file" onSubmit={save}>
        <input
          className="orion-Field"
          aria-label="Path in the workspace"
          value={destination}
          onChange={({ target }) => setDestination(target.value)}
        />
      </form>
      <div className="orion-Buttons">
        <button className="orion-Button" onClick={onClose}>
          Cancel
        </button>
        <button className="orion-Button orion-mod-primary" form="orion-save-file">
          Save
        </button>
      </div>
    </Modal>
  );
}
