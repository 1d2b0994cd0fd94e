import React, { useEffect, useRef, useState } from 'react';

import type { ModelForm, ModelState, CheckResult } from '../api/types';
import { messageOf } from '../state/observable';
import { Modal } from './controls';
import { useServices } from './services';

function formFor({ providers, model }: ModelState, name?: string): Required<ModelForm> {
  const inUse = providers.find(provider => model.startsWith(`${provider.name}/`));
  const fallback = model
    ? providers[0]
    : (providers.find(({ has_key }) => has_key) ?? providers[0]);
  const provider = providers.find(provider => provider.name === name) ?? inUse ?? fallback;
  const model_id =
    provider === (inUse ?? providers[0]) ? model.slice(inUse ? inUse.name.length + 1 : 0) : '';
  return { provider: provider.name, base_url: provider.base_url, key: '', model_id };
}

export function ModelDialog({
  state,
  onClose
}: {
  state: ModelState;
  onClose: () => void;
}): JSX.Element {
  const { chat } = useServices();
  const { client } = chat;
  const [form, setForm] = useState(() => formFor(state));
  const [ids, setIds] = useState<string[]>([]);
  const [result, setResult] = useState<CheckResult | 'busy' | null>(null);
  const [tested, setTested] = useState<{ form: ModelForm; ok: boolean }>();
  const provider = state.providers.find(({ name }) => name === form.provider)!;
  const keepsKey = provider.has_key && form.base_url === provider.base_url;

  // An answer counts only while the dialog is open and shows what was asked about.
  const asked = useRef(0);
  useEffect(() => () => void asked.current++, []);
  const attempt = (work: (isCurrent: () => boolean) => Promise<CheckResult | null>) => () => {
    const number = ++asked.current;
    const isCurrent = () => asked.current === number;
    setResult('busy');
    void work(isCurrent)
      .catch(error => ({ ok: false, message: messageOf(error) }))
      .then(answer => isCurrent() && setResult(answer));
  };
  const list = attempt(async isCurrent => {
    const found = await client.modelIds(form);
    setIds(isCurrent() ? found : []);
    return found.length ? null : { ok: false, message: 'This provider lists no model.' };
  });
  const test = async () => {
    const answer = await client.testModel(form);
    setTested({ form, ok: answer.ok });
    return answer;
  };
  const closeWith = async (change: Promise<ModelState>) => {
    chat.setModels(await change);
    onClose();
    return null;
  };
  const field = (name: keyof ModelForm) => ({
    className: 'orion-Field',
    value: form[name],
    spellCheck: false,
    onChange: ({ target }: React.ChangeEvent<HTMLInputElement | HTMLSelectElement>) => {
      asked.current++;
      setResult(null);
      setIds(name === 'provider' ? [] : ids);
      setForm(
        name === 'provider' ? formFor(state, target.value) : { ...form, [name]: target.value }
      );
    }
  });
  const hasFailed = tested?.form === form && !tested.ok;
  const save = attempt(async isCurrent => {
    const answer = tested?.form === form ? null : await test();
    return answer?.ok === false || !isCurrent() ? answer : closeWith(client.saveModel(form));
  });
  const cannotAct = result === 'busy' || !form.model_id.trim();

  return (
    <Modal label="Connect a model" onClose={onClose}>
      <h2>Connect a model</h2>
      {state.is_fixed && (
        <p className="orion-Remark">
          The server’s environment or config sets the model to {state.model}, which wins over a
          model saved here.
        </p>
      )}
      <div
        className="orion-Form"
        onKeyDown={({ key, target }) =>
          key === 'Enter' &&
          target instanceof HTMLInputElement &&
          result !== 'busy' &&
          (cannotAct ? list : hasFailed ? attempt(test) : save)()
        }
      >
        <label htmlFor="orion-provider">Provider</label>
        <select id="orion-provider" {...field('provider')}>
          {state.providers.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <label htmlFor="orion-address">Address</label>
        <input id="orion-address" {...field('base_url')} />
        <label htmlFor="orion-key">Key</label>
        <input
          id="orion-key"
          type="password"
          autoComplete="new-password"
          placeholder={
            keepsKey ? 'One is set; type to replace it' : provider.local ? 'Usually none' : ''
          }
          {...field('key')}
        />
        <label htmlFor="orion-model">Model</label>
        <div className="orion-Line">
          <input id="orion-model" {...field('model_id')} />
          <button className="orion-Button" disabled={result === 'busy'} onClick={list}>
            List models
          </button>
        </div>
        {ids.length > 0 && (
          <select aria-label="Models on offer" size={6} {...field('model_id')}>
            <option hidden value={ids.includes(form.model_id) ? '' : form.model_id} />
            {ids.map(id => (
              <option key={id}>{id}</option>
            ))}
          </select>
        )}
      </div>
      <p className="orion-Quiet">
        Your messages and cell outputs will go to {form.base_url || 'this address'}. A key is kept
        on the server, readable by you alone, and is never shown again.
      </p>
      <div role="status">
        {result === 'busy' && <p className="orion-Quiet">Asking…</p>}
        {result && result !== 'busy' && (
          <p className={`orion-Remark orion-mod-${result.ok ? 'success' : 'error'}`}>
            {result.message}
          </p>
        )}
      </div>
      <div className="orion-Buttons">
        {state.model && !state.is_fixed && (
          <button
            className="orion-Button"
            title="Forget the saved model and keys"
            onClick={attempt(() => closeWith(client.disconnectModel()))}
          >
            Disconnect
          </button>
        )}
        <button className="orion-Button" onClick={onClose}>
          Cancel
        </button>
        <button className="orion-Button" disabled={cannotAct} onClick={attempt(test)}>
          Test
        </button>
        <button className="orion-Button orion-mod-primary" disabled={cannotAct} onClick={save}>
          {hasFailed ? 'Save anyway' : 'Save'}
        </button>
      </div>
    </Modal>
  );
}
