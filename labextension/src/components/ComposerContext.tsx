import { closeIcon, lockIcon, notebookIcon } from '@jupyterlab/ui-components';
import React from 'react';

import type { KernelState } from '../api/types';
import { GENERAL } from '../state/completions';
import { Alert } from './controls';
import { baseName } from './format';
import { useObserved, useServices } from './services';

const WHY: Record<KernelState['source'], string> = {
  choice: 'your choice for this workspace',
  notebook: 'that of the active notebook',
  project: "the project's own environment",
  unaccepted: "the project's own environment, once you have said yes",
  default: "Jupyter's default"
};

/** Shows the notebook and the kernel that the next message works with. */
export function ComposerContext(): JSX.Element {
  const { chat } = useServices();
  const { path } = useObserved(chat.notebook, state => state);
  const { kernel } = useObserved(chat.kernel, state => state);
  const { hasFullAccess, turns } = useObserved(chat, state => state);
  const last = turns.map(({ state }) => state.run).findLast(run => run.agent === GENERAL);
  const isMoving =
    last?.notebook &&
    last.kernel &&
    kernel &&
    (last.kernel !== kernel.kernel || last.full_access !== hasFullAccess);
  const isChosen = kernel?.source === 'choice';
  return (
    <>
      <Alert text={kernel?.problem} />
      {isMoving && kernel.source !== 'unaccepted' && (
        <p className="orion-Steering orion-Quiet">
          The next message gets a new kernel, without this chat's variables.
        </p>
      )}
      <div className="orion-Context">
        <button
          className="orion-FullAccess"
          aria-label="Full access"
          aria-pressed={hasFullAccess}
          title={
            hasFullAccess
              ? 'Full access: this chat has no sandbox, and code asks first'
              : 'Code is sandboxed where it can be. Click to give this chat full access.'
          }
          onClick={() => chat.setFullAccess(!hasFullAccess)}
        >
          {hasFullAccess ? 'Full access' : <lockIcon.react tag="span" width="14px" />}
        </button>
        {path && (
          <button
            aria-label={`Leave out the active notebook, ${baseName(path)}`}
            title={`Orion can read and edit ${path}. Click to leave it out.`}
            onClick={chat.notebook.leaveOut}
          >
            <notebookIcon.react tag="span" width="14px" />
            <span>{baseName(path)}</span>
            <closeIcon.react tag="span" width="14px" />
          </button>
        )}
        {kernel && (
          <select
            aria-label="Kernel"
            title={`Kernel: ${kernel.kernel}, ${WHY[kernel.source]}`}
            value={isChosen ? kernel.kernel : ''}
            onFocus={chat.kernel.refresh}
            onChange={({ target }) => void chat.kernel.choose(target.value).catch(chat.report)}
          >
            <option value="">{isChosen ? 'Automatic' : `Auto: ${kernel.display_name}`}</option>
            {isChosen && kernel.problem && <option>{kernel.kernel}</option>}
            {kernel.options.map(({ name, display_name }) => (
              <option key={name} value={name} title={name}>
                {display_name}
              </option>
            ))}
          </select>
        )}
      </div>
    </>
  );
}
