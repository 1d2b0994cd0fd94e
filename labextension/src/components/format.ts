import type { Result, Usage } from '../api/types';

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString()} ${noun}${count === 1 ? '' : 's'}`;

export const baseName = (path: string): string => path.split(/[\\/]/).pop() || path;

export function duration(milliseconds: number, precise: boolean): string {
  const seconds = Math.max(0, milliseconds / 1000);
  if (seconds >= 60) {
    return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  }
  return `${precise && seconds < 10 ? seconds.toFixed(1) : Math.floor(seconds)} s`;
}

/** What a run did, in a few words. */
export function work({ cells_run, cells_failed, usage, route, model }: Result): string[] {
  return [
    cells_run > 0 && plural(cells_run, 'cell'),
    cells_failed > 0 && `${cells_failed} failed`,
    ((route === 'delegated' && model !== null) || (usage.tool_calls > 0 && !cells_run)) &&
      plural(usage.tool_calls, 'tool call')
  ].filter(fact => fact !== false);
}

const dollars = (amount: number): string => `$${amount.toFixed(amount < 0.1 ? 4 : 2)}`;

export function usageFacts(usage: Usage): string[] {
  const tokens = plural(usage.input_tokens + usage.output_tokens, 'token');
  return [
    plural(usage.model_calls, 'call'),
    usage.estimated ? `about ${tokens}` : tokens,
    usage.cached_tokens > 0 && `${usage.cached_tokens.toLocaleString()} cached`,
    !!usage.cost && dollars(usage.cost),
    usage.cache_saving > 0 && `${dollars(usage.cache_saving)} saved by caching`
  ].filter(fact => fact !== false);
}

/** Shorten the path of an upload or of a run's file to its name, and a variable copy's path to the variable's name. */
export const withoutUploadFolder = (path: string): string =>
  path
    .replace(/^.*\/subagents\/tmp\/(_attachments\/\w+|[^/]+\/[^/]+\.files)\//, '')
    .replace(/^(\w+)\.variable\.\w+$/, '@$1');

/** A run's parameters or outputs as text, without those left empty. */
export const values = (given: Result['parameters']): [string, string][] =>
  Object.entries(given)
    .filter(([name, value]) => name !== 'task' && value !== '' && value !== null)
    .map(([name, value]) => [
      name,
      typeof value === 'string' ? withoutUploadFolder(value) : JSON.stringify(value)
    ]);

/** Spells out characters that could hide or reorder what is shown. */
export const visible = (text: string): string =>
  text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    character => `\\u{${character.codePointAt(0)!.toString(16)}}`
  );
