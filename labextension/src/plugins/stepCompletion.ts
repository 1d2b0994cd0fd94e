/** Completes agents' names, their parameters and `{references}` in a delegate cell. */
import {
  acceptCompletion,
  autocompletion,
  moveCompletionSelection,
  type Completion,
  type CompletionContext,
  type CompletionResult
} from '@codemirror/autocomplete';
import { Prec } from '@codemirror/state';
import { type Command, EditorView, tooltips } from '@codemirror/view';
import type { Cell } from '@jupyterlab/cells';
import { Notebook } from '@jupyterlab/notebook';

import type { Definition } from '../api/types';
import { GENERAL } from '../state/completions';
import { tagsOf } from './cellTags';

/** The agent that is being edited, as it was when it last loaded, and the others. */
export interface KnownAgents {
  agent: Definition | null;
  others: Definition[];
}

const AGENT = /^\s*(?:\w+ *= *)?\/([\w-]*)/;
const ASSIGNED = /^([A-Za-z]\w*) *(?:=(?!=)|<-)/gm;
const KEYS: Record<string, Command | undefined> = {
  ArrowDown: moveCompletionSelection(true),
  ArrowUp: moveCompletionSelection(false),
  Tab: acceptCompletion
};

export async function completeSteps(cell: Cell, known: () => KnownAgents): Promise<void> {
  await cell.ready;
  const source = (context: CompletionContext) =>
    tagsOf(cell.model).includes('delegate')
      ? completions(context, known(), variablesAbove(cell))
      : null;
  cell.editor?.injectExtension([
    autocompletion({ override: [source], icons: false, tooltipClass: () => 'orion-Completions' }),
    // JupyterLab would take these keys before the open list does.
    Prec.highest(EditorView.domEventHandlers({ keydown: ({ key }, view) => KEYS[key]?.(view) })),
    // A cell would cut off the list.
    tooltips({ parent: document.body })
  ]);
}

function variablesAbove(cell: Cell): string[] {
  const cells = cell.parent instanceof Notebook ? cell.parent.widgets : [];
  return cells
    .slice(0, cells.indexOf(cell))
    .filter(({ model }) => model.type === 'code')
    .flatMap(({ model }) => [...model.sharedModel.getSource().matchAll(ASSIGNED)])
    .map(([, name]) => name);
}

function completions(
  { state, pos, explicit }: CompletionContext,
  { agent, others }: KnownAgents,
  variables: string[]
): CompletionResult | null {
  const line = state.doc.lineAt(pos);
  const typed = line.text.slice(0, pos - line.from);
  const [start, name] = AGENT.exec(typed) ?? [];
  const named = (wanted?: string) => others.find(other => other.name === wanted);
  const offer = (word: string, options: Completion[]) => ({ from: pos - word.length, options });

  if (start === typed) {
    const callable = others.filter(other => other.name !== GENERAL && !other.options.archived);
    return offer(
      name,
      callable.map(other => ({ label: other.name, detail: other.title, apply: `${other.name} ` }))
    );
  }
  const reference = /\{([\w.]*)$/.exec(typed)?.[1];
  if (reference !== undefined && agent) {
    const outputs = agent.steps.flatMap(step =>
      (named(step.agent)?.outputs ?? []).map(output => `${step.variable}.${output}`)
    );
    const closing = line.text[typed.length] === '}' ? '' : '}';
    const labels = new Set([...variables, ...outputs]);
    return offer(
      reference,
      [...labels].map(label => ({ label, apply: label + closing }))
    );
  }
  const word = /\s(\w*)$/.exec(typed)?.[1];
  const unset = named(name)?.parameters.filter(({ name }) => !line.text.includes(` ${name}=`));
  return unset && (word || (explicit && word !== undefined))
    ? offer(
        word,
        unset.map(({ name, help }) => ({ label: name, detail: help, apply: `${name}=` }))
      )
    : null;
}
