import type { Definition, Listing } from '../api/types';

/** What can follow a slash. */
export interface Command {
  name: string;
  description: string;
  kind: 'agent' | 'skill' | 'broken';
  /** The definition, where there is one to open. */
  path?: string;
}

export const GENERAL = 'general';

export const callableAgents = (listing: Listing | null): Definition[] =>
  (listing?.agents ?? []).filter(({ options }) => options['user-invocable'] && !options.archived);

export function commandsIn(listing: Listing | null): Command[] {
  if (!listing) {
    return [];
  }
  const loaded = new Set([...listing.agents, ...listing.skills].map(({ name }) => name));
  const broken = new Map(
    listing.problems
      .filter(({ name, severity }) => name && severity === 'error' && !loaded.has(name))
      .map(problem => [problem.name, problem])
  );
  return [
    ...callableAgents(listing).map(({ name, description, path }): Command => ({
      name,
      description,
      path,
      kind: 'agent'
    })),
    ...listing.skills.map(({ name, description }): Command => ({
      name,
      description,
      kind: 'skill'
    })),
    ...[...broken.values()].map(({ name, message, path }): Command => ({
      name,
      description: message,
      path: path.toLowerCase().endsWith('.ipynb') ? path : undefined,
      kind: 'broken'
    }))
  ];
}

/** The commands for what is typed so far, best first; none once the name is followed by anything. */
export function matchingCommands(commands: Command[], text: string): Command[] {
  const typed = /^\/([^\s/]*)$/.exec(text)?.[1].toLowerCase().replaceAll('_', '-');
  if (typed === undefined) {
    return [];
  }
  const tests: ((name: string) => boolean)[] = [
    name => name === typed,
    name => name.startsWith(typed),
    name => name.includes(typed),
    name => hasInOrder(name, typed)
  ];
  return [...new Set(tests.flatMap(test => commands.filter(({ name }) => test(name))))];
}

function hasInOrder(name: string, letters: string): boolean {
  let position = 0;
  return [...letters].every(letter => (position = name.indexOf(letter, position) + 1) > 0);
}
