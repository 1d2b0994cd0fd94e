import React from 'react';

import type { Result } from '../api/types';

/** What the runner, not the model, has to say about a run. */
export function Remarks({ run }: { run: Result }): JSX.Element {
  return (
    <>
      {run.notices.map(notice => (
        <p key={notice} className="orion-Remark">
          {notice}
        </p>
      ))}
      {run.error && <p className="orion-Remark orion-mod-error">{run.error}</p>}
    </>
  );
}
