import React from 'react';

import type { Result } from '../api/types';
import { Notices } from './controls';

/** Shows what a run itself reports, such as its error and notices, apart from the model's text. */
export function Remarks({ run }: { run: Result }): JSX.Element {
  return (
    <>
      <Notices texts={run.notices} />
      {run.error && <p className="orion-Remark orion-mod-error">{run.error}</p>}
    </>
  );
}
