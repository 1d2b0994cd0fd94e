import React from 'react';

import type { Result } from '../api/types';
import { Notices } from './controls';

/** What the runner, not the model, has to say about a run. */
export function Remarks({ run }: { run: Result }): JSX.Element {
  return (
    <>
      <Notices texts={run.notices} />
      {run.error && <p className="orion-Remark orion-mod-error">{run.error}</p>}
    </>
  );
}
