import React, { useState } from 'react';

import type { Result } from '../api/types';
import { messageOf } from '../state/observable';
import { changedFiles, isLive } from '../state/turn';
import { Alert } from './controls';
import { baseName, plural } from './format';
import { useServices } from './services';

/** Names the user's notebooks and files that a run changed, and undoes all of that at once. */
export function Changes({ run }: { run: Result }): JSX.Element | null {
  const { chat, userNotebooks } = useServices();
  // A second undo could take out what the user has typed again since, so this outlasts a reload.
  const key = `jupyter-orion:undone:${run.run_id}`;
  const [isUndone, setUndone] = useState(() => key in localStorage);
  const [problem, setProblem] = useState<string | null>(null);
  const paths = [...new Set([...run.edits, ...changedFiles(run)].map(({ path }) => path))];
  const folder = chat.chatFolder ?? '';
  const undo = () =>
    void userNotebooks.undo(run, folder).then(
      remark => {
        localStorage.setItem(key, '');
        setUndone(true);
        setProblem(remark);
      },
      error => setProblem(messageOf(error))
    );
  const labelOf = (path: string) => {
    const cells = new Set(run.edits.filter(edit => edit.path === path).map(({ cell }) => cell));
    return (cells.size ? `${plural(cells.size, 'cell')} of ` : '') + baseName(path);
  };
  const changes = new Set(changedFiles(run).map(({ change }) => change));
  const written =
    changes.size > 1 ? 'Wrote or replaced' : changes.has('replaced') ? 'Replaced' : 'Wrote';
  const verb = run.edits.length ? 'Edited' : written;
  return paths.length ? (
    <>
      <div className="orion-Changes">
        <span className="orion-Quiet">{verb}</span>
        {paths.map(path => (
          <button
            key={path}
            className="orion-Link"
            title={path}
            onClick={() => userNotebooks.reveal(run, folder, path)}
          >
            {labelOf(path)}
          </button>
        ))}
        {!isLive(run) && (
          <button className="orion-Button" disabled={isUndone} onClick={undo}>
            {isUndone ? 'Undone' : 'Undo'}
          </button>
        )}
      </div>
      <Alert text={problem} />
    </>
  ) : null;
}
