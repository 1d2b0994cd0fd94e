import React, { useCallback, useState } from 'react';

import type { Created, Naming } from '../api/client';
import { messageOf } from '../state/observable';
import { Alert, Modal, Notices } from './controls';
import { Code } from './Markdown';
import { useLoaded, useServices } from './services';

const TITLE = 'Save as sub-agent';

interface Props {
  /** The run to save, whose steps can be unticked. */
  runId?: string;
  save: (naming: Naming) => Promise<Created>;
  onClose: () => void;
}

export function SaveDialog({ runId, save, onClose }: Props): JSX.Element {
  const { chat, documents } = useServices();
  const [name, setName] = useState('');
  const [description, setDescription] = useState('');
  const [problem, setProblem] = useState('');
  const [unticked, setUnticked] = useState<string[]>([]);
  const { value: preview, error } = useLoaded(
    useCallback(async () => (runId ? chat.client.previewSave(runId) : null), [chat, runId])
  );

  const create = async () => {
    const { workspace, path } = await save({ name, description, leave_out: unticked });
    chat.refreshListing();
    onClose();
    documents.open(workspace, path).catch(chat.report);
  };
  const onSubmit = (event: React.FormEvent) => {
    event.preventDefault();
    create().catch(why => setProblem(messageOf(why)));
  };

  return (
    <Modal label={TITLE} onClose={onClose}>
      <h2>{TITLE}</h2>
      <Alert text={problem || error} />
      <form id="orion-save" className="orion-Form" onSubmit={onSubmit}>
        <label htmlFor="orion-save-name">Name</label>
        <input
          id="orion-save-name"
          className="orion-Field"
          required
          placeholder="churn-report"
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
        <label htmlFor="orion-save-description">Description</label>
        <textarea
          id="orion-save-description"
          className="orion-Field"
          rows={3}
          placeholder="What it does, and when to delegate to it"
          value={description}
          onChange={({ target }) => setDescription(target.value)}
        />
      </form>
      <Notices texts={preview?.caveats ?? []} />
      <div className="orion-Steps">
        {preview?.steps.map(({ id, source }, index) => (
          <section key={id} className="orion-Repair">
            <label>
              <input
                type="checkbox"
                checked={!unticked.includes(id)}
                onChange={({ target }) =>
                  setUnticked(
                    target.checked ? unticked.filter(other => other !== id) : [...unticked, id]
                  )
                }
              />
              Keep step {index + 1}
            </label>
            <Code source={source} language={preview.language} />
          </section>
        ))}
      </div>
      <p className="orion-Caveat">
        Outputs, code that failed and the values of one run are left out.
      </p>
      <div className="orion-Buttons">
        <button className="orion-Button" onClick={onClose}>
          Cancel
        </button>
        <button className="orion-Button orion-mod-primary" form="orion-save">
          Save
        </button>
      </div>
    </Modal>
  );
}
