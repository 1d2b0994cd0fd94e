import React from 'react';

import type { Result } from '../api/types';
import { Notices } from './controls';
import { Markdown } from './Markdown';

/** Shows what a run itself reports, such as its error and notices, apart from the model's text. */
export function Remarks({ run }: { run: Result }): JSX.Element {
  return (
    <>
      <Notices texts={run.notices} />
      {run.error && <p className="orion-Remark orion-mod-error">{run.error}</p>}
    </>
  );
}

/** Shows what the model had written when its run ended early. */
export function UnfinishedReply({ run }: { run: Result }): JSX.Element | null {
  return run.unfinished_reply ? (
    <div>
      <Markdown text={run.unfinished_reply} />
      <p className="orion-Caveat">Unfinished, and not checked against the cells</p>
    </div>
  ) : null;
}
