import React, { useCallback, useState } from 'react';

import type { Result } from '../api/types';
import { messageOf } from '../state/observable';
import { Alert, Diff, Modal, Notices } from './controls';
import { useLoaded, useServices } from './services';

const TITLE = 'Apply to definition';

export function RepairsDialog({ run, onClose }: { run: Result; onClose: () => void }): JSX.Element {
  const { chat, documents } = useServices();
  const load = useCallback(() => chat.client.repairs(run.run_id), [chat, run.run_id]);
  const { value: offer, error } = useLoaded(load);
  const [declined, setDeclined] = useState<Record<string, boolean>>({});
  const [problem, setProblem] = useState('');
  const keys = (offer?.repairs ?? []).map(({ key }) => key).filter(key => !declined[key]);

  const apply = async () => {
    let path = offer!.definition;
    await documents.rewrite(run.workspace, path, async () => {
      ({ path } = await chat.client.applyRepairs(run.run_id, keys));
    });
    chat.refreshListing();
    onClose();
    await documents.open(run.workspace, path);
  };

  return (
    <Modal label={TITLE} onClose={onClose}>
      <h2>{TITLE}</h2>
      <Alert text={problem || error} />
      {offer?.repairs.length === 0 && <p>The run has no repair that /{offer.agent} lacks.</p>}
      {offer?.is_built_in && (
        <p>/{offer.agent} is built in, so this makes a copy in the workspace.</p>
      )}
      <Notices texts={offer?.caveats ?? []} />
      {offer?.repairs.map(({ key, label, diff }) => (
        <section key={key} className="orion-Repair">
          <label>
            <input
              type="checkbox"
              checked={!declined[key]}
              onChange={({ target }) => setDeclined({ ...declined, [key]: !target.checked })}
            />
            {label} of /{offer.agent}
          </label>
          <Diff parts={diff} of="lines" />
        </section>
      ))}
      <div className="orion-Buttons">
        <button className="orion-Button" onClick={onClose}>
          Cancel
        </button>
        <button
          className="orion-Button orion-mod-primary"
          disabled={!keys.length}
          onClick={() => void apply().catch(why => setProblem(messageOf(why)))}
        >
          Apply
        </button>
      </div>
    </Modal>
  );
}
