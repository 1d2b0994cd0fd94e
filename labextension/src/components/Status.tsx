import { checkIcon, closeIcon, errorIcon, type LabIcon, stopIcon } from '@jupyterlab/ui-components';
import React from 'react';

import type { CellView, Result } from '../api/types';

type State = Result['status'] | CellView['state'];

export const STATUS_LABELS: Record<State, string> = {
  running: 'Running',
  waiting: 'Waiting for you',
  done: 'Done',
  failed: 'Failed',
  stopped: 'Stopped',
  limit: 'Limit reached',
  interrupted: 'Interrupted',
  pending: 'Not run',
  ok: 'Succeeded'
};

const ICONS: Partial<Record<State, LabIcon>> = {
  waiting: errorIcon,
  done: checkIcon,
  ok: checkIcon,
  failed: closeIcon,
  stopped: stopIcon,
  limit: errorIcon,
  interrupted: errorIcon
};

export function StatusIcon({ state }: { state: State }): JSX.Element {
  const icon = ICONS[state];
  return (
    <span className="orion-Status" data-state={state} role="img" aria-label={STATUS_LABELS[state]}>
      {icon && <icon.react tag="span" />}
    </span>
  );
}
