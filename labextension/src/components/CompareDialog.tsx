import React, { useCallback } from 'react';

import type { Change, ComparedRun, Result } from '../api/types';
import { Alert, Diff, Modal } from './controls';
import { useLoaded, useServices } from './services';

const TITLE = 'Compare with previous';
const KINDS: Record<Change['kind'], string> = {
  status: 'Status',
  parameter: 'Parameter',
  output: 'Output',
  printed: 'Printed',
  plot: 'Plot',
  file: 'File'
};

const when = ({ started }: ComparedRun) =>
  new Date(started).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** Shows what differs between a run and the one of the same agent before it. */
export function CompareDialog({ run, onClose }: { run: Result; onClose: () => void }): JSX.Element {
  const { client } = useServices().chat;
  const { value, error, isStale } = useLoaded(
    useCallback(() => client.compareWithPrevious(run.run_id), [client, run.run_id])
  );
  return (
    <Modal label={TITLE} onClose={onClose} className="orion-Modal orion-Comparison">
      <h2 tabIndex={-1}>{TITLE}</h2>
      <Alert text={error} />
      {isStale && <p role="status">Comparing…</p>}
      {value && (
        <p className="orion-Quiet">
          From the run of {when(value.before)} to that of {when(value.after)}
        </p>
      )}
      {value?.changes.length === 0 && <p>Nothing differs.</p>}
      {[
        ...Map.groupBy(
          value?.changes ?? [],
          ({ agent, alias }) => `${alias && `${alias} = `}/${agent}`
        )
      ].map(([step, changes]) => (
        <section key={step} aria-label={step}>
          <h3>{step}</h3>
          {changes.map((change, index) => (
            <ChangeView key={index} change={change} />
          ))}
        </section>
      ))}
      <div className="orion-Buttons">
        <button className="orion-Button orion-mod-primary" onClick={onClose}>
          Close
        </button>
      </div>
    </Modal>
  );
}

function ChangeView({ change }: { change: Change }): JSX.Element {
  const { kind, name, text, lines, before, after } = change;
  const plots = Object.entries(kind === 'plot' ? { Before: before, After: after } : {});
  return (
    <div className="orion-Change">
      <span className="orion-Quiet">{KINDS[kind]}</span>
      <span>
        <strong>{name}</strong> {text}
      </span>
      {lines.length > 0 && <Diff parts={lines} of="lines" />}
      {plots.length > 0 && (
        <div className="orion-Change-plots">
          {plots.map(
            ([label, image]) =>
              typeof image === 'string' && (
                <figure key={label}>
                  <figcaption className="orion-Quiet">{label}</figcaption>
                  <img src={image} alt={`${name}, ${label.toLowerCase()}`} />
                </figure>
              )
          )}
        </div>
      )}
    </div>
  );
}
