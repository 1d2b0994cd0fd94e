/**
 * Edits to a user's cells that await Accept or Reject. The new source is in the cell at once, and the old
 * one in its metadata, so the diff outlasts a reload and reaches every collaborating tab.
 */
import type { ICellModel } from '@jupyterlab/cells';
import type { INotebookModel } from '@jupyterlab/notebook';

import type { CellEdit } from '../api/types';
import { changesBetween, reverted } from '../state/revert';

export const PENDING_KEY = 'jupyter_orion_edit';

const REDACTED = '[redacted]';

export type PendingEdit = Pick<CellEdit, 'action' | 'before' | 'after'>;

/** Cells whose deletion was accepted, so that Undo can bring them back with their outputs. */
const deleted = new Map<string, ReturnType<ICellModel['toJSON']>>();

export const cellById = (notebook: INotebookModel, id: string | null): ICellModel | undefined =>
  [...notebook.cells].find(cell => cell.id === id);

export function pendingEdit(cell: ICellModel): PendingEdit | null {
  const pending = cell.getMetadata(PENDING_KEY) as Partial<CellEdit> | undefined;
  const isWhole = typeof pending?.before === 'string' && typeof pending.after === 'string';
  // Copying or splitting a cell copies its metadata.
  return isWhole && pending.cell === cell.id ? (pending as PendingEdit) : null;
}

/** Make a run's edit. Throws, for the model to read, if the cell is not as the edit expects. */
export function applyEdit(notebook: INotebookModel, edit: CellEdit): void {
  if (notebook.readOnly) {
    throw new Error('The notebook is read-only.');
  }
  const cell =
    edit.action === 'insert_after' ? insertCell(notebook, edit) : cellById(notebook, edit.cell);
  if (cell?.sharedModel.getSource() !== edit.before) {
    throw new Error('The user has just changed that cell, so it was left alone. Read it again.');
  }
  propose(notebook, cell, edit.action, edit.after);
}

export function propose(
  notebook: INotebookModel,
  cell: ICellModel,
  action: CellEdit['action'],
  after: string
): void {
  if (cell.getMetadata(action === 'delete' ? 'deletable' : 'editable') === false) {
    throw new Error('That cell is locked.');
  }
  // An older format is saved without cell ids, by which an edit finds its cell.
  Object.assign(notebook.sharedModel, { nbformat_minor: Math.max(5, notebook.nbformatMinor) });
  const earlier = pendingEdit(cell);
  const source = cell.sharedModel.getSource();
  const before = earlier ? reverted(earlier.before, earlier.after, source).text : source;
  const isNew = earlier?.action === 'insert_after' && !before;
  if (isNew && action === 'delete') {
    removeCell(notebook, cell);
    return;
  }
  cell.setMetadata(PENDING_KEY, {
    cell: cell.id,
    action: isNew ? 'insert_after' : action,
    before,
    after
  });
  setSource(cell, after);
}

export function accept(notebook: INotebookModel, cell: ICellModel): void {
  const { action, before } = pendingEdit(cell)!;
  cell.deleteMetadata(PENDING_KEY);
  if (action === 'delete' && !cell.sharedModel.getSource()) {
    deleted.set(cell.id, { ...cell.toJSON(), source: before });
    removeCell(notebook, cell);
  }
}

export function reject(notebook: INotebookModel, cell: ICellModel): void {
  const edit = pendingEdit(cell)!;
  cell.deleteMetadata(PENDING_KEY);
  restore(
    notebook,
    cell,
    edit,
    reverted(edit.before, edit.after, cell.sharedModel.getSource()).text
  );
}

/**
 * Take back a run's edits, accepted or not. What the user has typed since stays. A cell whose edited
 * lines have been changed again is left as it is, and is returned.
 */
export function undoEdits(notebook: INotebookModel, edits: CellEdit[]): ICellModel[] {
  const left: ICellModel[] = [];
  for (const id of new Set(edits.toReversed().map(edit => edit.cell))) {
    const own = edits.filter(edit => edit.cell === id);
    const edit = { ...own[0], after: own.at(-1)!.after };
    const cell = cellById(notebook, id);
    if (!cell) {
      if (own.at(-1)!.action === 'delete' && edit.action !== 'insert_after') {
        insertCell(notebook, own.at(-1)!, { ...deleted.get(id), source: edit.before });
      }
      continue;
    }
    const pending = pendingEdit(cell);
    // A run's record has its secrets blanked, so only the cell's own metadata can bring those back.
    if (pending && `${edit.before}${edit.after}`.includes(REDACTED)) {
      reject(notebook, cell);
      continue;
    }
    const source = cell.sharedModel.getSource();
    const { text, isClean } = reverted(edit.before, edit.after, source);
    const losesSecret = text.includes(REDACTED) && !source.includes(REDACTED);
    if (!isClean || losesSecret || (pending && pending.after !== edit.after)) {
      left.push(cell);
      continue;
    }
    cell.deleteMetadata(PENDING_KEY);
    restore(notebook, cell, edit, text);
    // An earlier message's edit to this cell may still await its answer.
    if (pending && pending.before !== edit.before && edit.action !== 'insert_after') {
      const action = pending.action === 'delete' ? 'replace' : pending.action;
      cell.setMetadata(PENDING_KEY, { ...pending, action, after: edit.before });
    }
  }
  return left;
}

function restore(
  notebook: INotebookModel,
  cell: ICellModel,
  edit: PendingEdit,
  source: string
): void {
  if (edit.action === 'insert_after' && !source) {
    removeCell(notebook, cell);
  } else {
    setSource(cell, source);
  }
}

/** Change only what differs, so that a collaborator's typing merges, and the cursor stays. */
function setSource({ sharedModel }: ICellModel, source: string): void {
  const changes = changesBetween(sharedModel.getSource(), source).toReversed();
  sharedModel.transact(() =>
    changes.forEach(({ from, to, insert }) => sharedModel.updateSource(from, to, insert))
  );
}

function insertCell(notebook: INotebookModel, edit: CellEdit, contents = {}): ICellModel {
  const above = [...notebook.cells].findIndex(({ id }) => id === edit.previous);
  const index = above < 0 && edit.previous ? notebook.cells.length : above + 1;
  notebook.sharedModel.insertCell(index, { id: edit.cell, cell_type: edit.cell_type, ...contents });
  return notebook.cells.get(index);
}

function removeCell(notebook: INotebookModel, cell: ICellModel): void {
  notebook.sharedModel.deleteCell([...notebook.cells].indexOf(cell));
}
