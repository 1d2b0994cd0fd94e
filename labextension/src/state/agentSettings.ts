/** What a definition keeps at `metadata.orion.subagent`, as it was typed. */
export type AgentSettings = Record<string, unknown>;

const asObject = (value: unknown): Record<string, unknown> =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? (value as Record<string, unknown>)
    : {};

export const settingsIn = (orion: unknown): AgentSettings => asObject(asObject(orion).subagent);

export const limitsIn = (settings: AgentSettings): Record<string, unknown> =>
  asObject(settings.limits);

/** A copy of `object` with `changes`, where an empty value removes its key. */
export function changed(
  object: Record<string, unknown>,
  changes: Record<string, unknown>
): Record<string, unknown> {
  const isEmpty = (value: unknown) =>
    value === undefined ||
    value === '' ||
    (typeof value === 'object' && !Object.keys(value ?? {}).length);
  return Object.fromEntries(
    Object.entries({ ...object, ...changes }).filter(
      ([key, value]) => !(key in changes && isEmpty(value))
    )
  );
}

/** Return `metadata.orion` with `changes` applied to the agent's settings. */
export const withSettings = (orion: unknown, changes: AgentSettings): object => ({
  ...asObject(orion),
  subagent: changed(settingsIn(orion), changes)
});

export const asList = (value: unknown): string[] =>
  (Array.isArray(value) ? value.map(String) : typeof value === 'string' ? value.split(',') : [])
    .map(item => item.trim())
    .filter(Boolean);

export const isTrue = (value: unknown): boolean => /^(true|yes|on|1)$/i.test(String(value));
