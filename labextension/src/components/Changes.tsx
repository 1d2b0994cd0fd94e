import React, { useState } from 'react';

import type { Result } from '../api/types';
import { messageOf } from '../state/observable';
import { isLive } from '../state/turn';
import { Alert } from './controls';
import { baseName } from './format';
import { useServices } from './services';

/** Names the user's notebooks that a run changed, and undoes all of that at once. */
export function Changes({ run }: { run: Result }): JSX.Element | null {
  const { chat, userNotebooks } = useServices();
  const [outcome, setOutcome] = useState<{ isUndone?: boolean; problem?: string }>({});
  const paths = [...new Set([...run.edits, ...run.files].map(({ path }) => path))];
  const folder = chat.chatFolder ?? '';
  const undo = () =>
    void userNotebooks.undo(run, folder).then(
      () => setOutcome({ isUndone: true }),
      error => setOutcome({ problem: messageOf(error) })
    );
  return paths.length ? (
    <>
      <div className="orion-Changes">
        <span className="orion-Quiet">Edited</span>
        {paths.map(path => (
          <button
            key={path}
            className="orion-Link"
            title={path}
            onClick={() => userNotebooks.reveal(run, folder, path)}
          >
            {baseName(path)}
          </button>
        ))}
        {!isLive(run) && (
          <button className="orion-Button" disabled={outcome.isUndone} onClick={undo}>
            {outcome.isUndone ? 'Undone' : 'Undo'}
          </button>
        )}
      </div>
      <Alert text={outcome.problem} />
    </>
  ) : null;
}
