import React, { useId, useState } from 'react';

import type { Definition } from '../../api/types';
import { type AgentSettings, asList, changed, isTrue, limitsIn } from '../../state/agentSettings';

const MOST_COLLABORATORS = 12;
const LIMITS = {
  'model-calls': 'Model calls',
  'tool-calls': 'Tool calls',
  tokens: 'Tokens',
  'reply-tokens': 'Tokens a reply',
  seconds: 'Seconds',
  'cell-seconds': 'Seconds a cell'
};

interface Props {
  settings: AgentSettings;
  others: Definition[];
  defaultRun: string;
  isReadOnly: boolean;
  onChange: (changes: AgentSettings) => void;
}

export function SettingsForm({
  settings,
  others,
  defaultRun,
  isReadOnly,
  onChange
}: Props): JSX.Element {
  const id = useId();
  const limits = limitsIn(settings);
  const text = (value: unknown) =>
    typeof value === 'string' || typeof value === 'number' ? value : '';

  return (
    <fieldset className="orion-Form" disabled={isReadOnly} aria-label="Agent settings">
      <label htmlFor={`${id}model`}>Model</label>
      <input
        id={`${id}model`}
        className="orion-Field"
        placeholder="The default model"
        value={text(settings.model)}
        onChange={({ target }) => onChange({ model: target.value.trim() })}
      />
      <label htmlFor={`${id}effort`}>Reasoning effort</label>
      <input
        id={`${id}effort`}
        className="orion-Field"
        placeholder="The user's setting; or low, medium or high"
        value={text(settings['reasoning-effort'])}
        onChange={({ target }) => onChange({ 'reasoning-effort': target.value.trim() })}
      />
      <label htmlFor={`${id}keywords`}>Keywords</label>
      <ListField
        id={`${id}keywords`}
        placeholder="Phrases that send a message straight here, separated by commas"
        items={asList(settings.keywords)}
        onChange={keywords => onChange({ keywords })}
      />
      <label htmlFor={`${id}run`}>Run mode</label>
      <select
        id={`${id}run`}
        className="orion-Field"
        value={text(settings.run) || defaultRun}
        onChange={({ target }) => onChange({ run: target.value })}
      >
        <option value="all">Run all cells in order</option>
        <option value="model">Let the model choose the cells</option>
      </select>
      <label htmlFor={`${id}sandbox`}>Sandbox</label>
      <select
        id={`${id}sandbox`}
        className="orion-Field"
        value={(settings.sandbox ?? '') === '' ? '' : String(isTrue(settings.sandbox))}
        onChange={({ target }) => onChange({ sandbox: target.value && target.value === 'true' })}
      >
        <option value="">Only if it has no code cells</option>
        <option value="true">Always: a model's code runs unasked</option>
        <option value="false">Never: full access, and a model's code asks</option>
      </select>
      <label htmlFor={`${id}secrets`}>Secrets</label>
      <ListField
        id={`${id}secrets`}
        placeholder="Names of variables from the environment or .env, such as DB_PASSWORD"
        items={asList(settings.secrets)}
        onChange={secrets => onChange({ secrets })}
      />
      <span>Auto-delegation</span>
      <label className="orion-Check">
        <input
          type="checkbox"
          checked={!isTrue(settings['disable-model-invocation'])}
          onChange={({ target }) =>
            onChange({ 'disable-model-invocation': !target.checked || undefined })
          }
        />
        A model may choose this agent
      </label>
      <span>Limits</span>
      <div className="orion-Limits">
        {Object.entries(LIMITS).map(([key, label]) => (
          <label key={key}>
            <span className="orion-Quiet">{label}</span>
            <input
              className="orion-Field"
              type="number"
              min={0}
              step="any"
              placeholder="Default"
              value={text(limits[key])}
              onChange={({ target }) =>
                onChange({
                  limits: changed(limits, { [key]: target.value && Number(target.value) })
                })
              }
            />
          </label>
        ))}
      </div>
      <span>Collaborators</span>
      <Collaborators
        chosen={asList(settings.collaborators)}
        others={others}
        onChange={collaborators => onChange({ collaborators })}
      />
    </fieldset>
  );
}

function ListField({
  items,
  onChange,
  ...rest
}: {
  id: string;
  placeholder: string;
  items: string[];
  onChange: (items: string[]) => void;
}): JSX.Element {
  // What is typed stays as typed, trailing comma and all, for as long as it means the same list.
  const [typed, setTyped] = useState('');
  return (
    <input
      {...rest}
      className="orion-Field"
      value={asList(typed).join() === items.join() ? typed : items.join(', ')}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(asList(target.value));
      }}
    />
  );
}

function Collaborators({
  chosen,
  others,
  onChange
}: {
  chosen: string[];
  others: Definition[];
  onChange: (names: string[]) => void;
}): JSX.Element {
  const offered = new Map([
    ['*', 'Every agent that a model may choose'],
    ...chosen
      .filter(name => name !== '*')
      .map((name): [string, string] => [name, 'There is no such agent.']),
    ...others
      .filter(
        ({ name, options }) =>
          chosen.includes(name) || !(options.archived || options['disable-model-invocation'])
      )
      .map(({ name, description }): [string, string] => [name, description])
  ]);
  const isFull = chosen.includes('*') || chosen.length >= MOST_COLLABORATORS;
  return (
    <div role="group" aria-label="Collaborators">
      {[...offered].sort().map(([name, description]) => (
        <label key={name} className="orion-Check" title={description}>
          <input
            type="checkbox"
            checked={chosen.includes(name)}
            disabled={isFull && !chosen.includes(name)}
            onChange={({ target }) =>
              onChange(target.checked ? [...chosen, name] : chosen.filter(other => other !== name))
            }
          />
          {name === '*' ? 'All agents' : name}
          <span className="orion-Quiet">{description}</span>
        </label>
      ))}
      {!chosen.length && <span className="orion-Quiet">With none, this agent works alone.</span>}
    </div>
  );
}
