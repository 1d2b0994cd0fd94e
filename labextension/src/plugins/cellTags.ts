/** The tags that give a definition's cells their roles, and the menu that sets them. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ICellModel } from '@jupyterlab/cells';
import { type INotebookTracker, type Notebook, NotebookActions } from '@jupyterlab/notebook';
import { MenuSvg } from '@jupyterlab/ui-components';

import { commandId } from './shared';

export const AGENT_CLASS = 'orion-AgentNotebook';
export const TAGS: Record<string, string | undefined> = {
  parameters: 'Parameters: what a caller can set',
  delegate: 'Delegate: each line runs an agent',
  check: 'Check: if it fails, the job fails',
  outputs: 'Outputs: what a caller gets',
  summary: 'Summary: the answer with no model'
};

export const tagsOf = (cell: ICellModel): string[] =>
  [cell.getMetadata('tags') as unknown].flat().filter(tag => typeof tag === 'string');

/** Add the command and the context menu. Returns a menu for the active cell. */
export function addTagMenu(app: JupyterFrontEnd, tracker: INotebookTracker): MenuSvg {
  const cellFor = (isClicked: unknown) => {
    const node =
      isClicked && app.contextMenuHitTest(({ classList }) => classList.contains('jp-Cell'));
    const notebook = tracker.currentWidget?.content;
    return notebook?.widgets.find(cell => cell.node === node) ?? notebook?.activeCell;
  };
  app.commands.addCommand(commandId('tag-cell'), {
    label: ({ tag }) => TAGS[tag as string] ?? '',
    isEnabled: () => tracker.currentWidget?.context.contentsModel?.writable === true,
    isToggled: ({ tag, isClicked }) => {
      const cell = cellFor(isClicked);
      return Boolean(cell && tagsOf(cell.model).includes(tag as string));
    },
    execute: ({ tag, isClicked }) => {
      const notebook = tracker.currentWidget!.content;
      notebook.activeCellIndex = notebook.widgets.indexOf(cellFor(isClicked)!);
      notebook.deselectAll();
      toggle(notebook, tag as string);
    }
  });
  const menu = (isClicked: boolean) => {
    const made = new MenuSvg({ commands: app.commands });
    made.title.label = 'Tag cell';
    for (const tag of Object.keys(TAGS)) {
      made.addItem({ command: commandId('tag-cell'), args: { tag, isClicked } });
    }
    return made;
  };
  app.contextMenu.addItem({
    type: 'submenu',
    submenu: menu(true),
    selector: `.${AGENT_CLASS} .jp-Cell`,
    rank: 0
  });
  return menu(false);
}

/** A delegate cell is raw and has no other role. Every other role needs code. */
function toggle(notebook: Notebook, tag: string): void {
  const before = tagsOf(notebook.activeCell!.model);
  const isAdded = !before.includes(tag);
  const excludes = (other: string) => isAdded && TAGS[other] && [tag, other].includes('delegate');
  const tags = before.filter(other => other !== tag && !excludes(other));
  if (isAdded) {
    tags.push(tag);
    NotebookActions.changeCellType(notebook, tag === 'delegate' ? 'raw' : 'code');
  }
  const { model } = notebook.activeCell!;
  if (tags.length) {
    model.setMetadata('tags', tags);
  } else {
    model.deleteMetadata('tags');
  }
}
