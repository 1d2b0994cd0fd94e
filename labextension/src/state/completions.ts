import type { Definition, Listing } from '../api/types';

export interface Completion {
  label: string;
  description?: string;
  tag?: string;
  /** The whole message after this completion is chosen. */
  text: string;
  /** For an agent, the path of its definition, so that it can be opened. */
  path?: string;
  /** For a file, its name as the completed message has it. */
  file?: string;
}

export interface Entry {
  name: string;
  isFolder: boolean;
}

/** A file name or a mention that is being typed at the end of the message. */
export interface OpenWord {
  before: string;
  isMention: boolean;
  folder: string;
  typed: string;
}

export const GENERAL = 'general';
export const PROFILER = 'data-profiler';

export const callableAgents = (listing: Listing | null): Definition[] =>
  (listing?.agents ?? []).filter(({ options }) => options['user-invocable'] && !options.archived);

export const commandedAgent = (listing: Listing | null, text: string): Definition | undefined =>
  listing?.agents.find(({ name }) => text.startsWith(`/${name} `));

export const quoted = (path: string): string => (/\s/.test(path) ? `"${path}"` : path);

export function commandCompletions(listing: Listing | null, text: string): Completion[] {
  const typed = /^\/([^\s/]*)$/.exec(text)?.[1].replaceAll('_', '-');
  if (typed === undefined || !listing) {
    return [];
  }
  const loaded = new Set([...listing.agents, ...listing.skills].map(({ name }) => name));
  const broken = listing.problems.filter(
    ({ name, severity }) => name && severity === 'error' && !loaded.has(name)
  );
  const commands: ({ name: string } & Partial<Completion>)[] = [
    ...callableAgents(listing).map(({ name, description, path }) => ({ name, description, path })),
    ...listing.skills.map(({ name, description }) => ({ name, description, tag: 'skill' })),
    ...new Map(
      broken.map(({ name, message, path }) => [
        name,
        {
          name,
          description: message,
          tag: 'broken',
          path: /\.ipynb$/i.test(path) ? path : undefined
        }
      ])
    ).values()
  ];
  return bestFirst(commands, typed, true).map(({ name, ...rest }) => ({
    ...rest,
    label: `/${name}`,
    text: `/${name} `
  }));
}

/**
 * Return the word to complete at the end of `text`: any mention or, for an agent that reads a file,
 * the first argument or the value of a path parameter.
 */
export function openWord(listing: Listing | null, text: string): OpenWord | null {
  const [, before, word] =
    /^([\s\S]*?(?:^|\s|=))(@?(?:"[^"\n]*|[^\s"=]*))$/.exec(text.slice(-2000)) ?? [];
  const paths =
    commandedAgent(listing, text)?.parameters.filter(({ is_input_path }) => is_input_path) ?? [];
  const isPath = paths.some(
    ({ name }) => before?.endsWith(` ${name}=`) || (word && /^\S+ +$/.test(before))
  );
  if (word === undefined || !(word.startsWith('@') || isPath)) {
    return null;
  }
  const [, folder = '', typed] = /^@?"?(.*\/)?(.*)$/.exec(word)!;
  return {
    before: text.slice(0, text.length - word.length),
    isMention: word.startsWith('@'),
    folder,
    typed
  };
}

export function wordCompletions(
  word: OpenWord,
  entries: Entry[],
  variables: Record<string, string>
): Completion[] {
  const start = word.before + (word.isMention ? '@' : '');
  const files = entries.map(({ name, isFolder }) => {
    const path = quoted(word.folder + name);
    // A folder's quote stays open, so that typing goes on inside it.
    return isFolder
      ? { name, label: `${name}/`, text: `${start}${path.replace(/"$/, '')}/` }
      : { name, label: name, text: `${start}${path} `, file: word.folder + name };
  });
  const names = Object.entries(word.isMention && !word.folder ? variables : {});
  const all = [
    ...names.map(([name, tag]) => ({ name, label: name, tag, text: `${start}${name} ` })),
    ...files
  ];
  return bestFirst(all, word.typed, false);
}

function bestFirst<T extends { name: string }>(items: T[], typed: string, fuzzy: boolean): T[] {
  const wanted = typed.toLowerCase();
  const tests: ((name: string) => boolean)[] = [
    name => name === wanted,
    name => name.startsWith(wanted),
    name => name.includes(wanted),
    name => fuzzy && hasInOrder(name, wanted)
  ];
  return [...new Set(tests.flatMap(test => items.filter(({ name }) => test(name.toLowerCase()))))];
}

function hasInOrder(name: string, letters: string): boolean {
  let position = 0;
  return [...letters].every(letter => (position = name.indexOf(letter, position) + 1) > 0);
}
