import { unifiedMergeView } from '@codemirror/merge';
import { Compartment, type Extension } from '@codemirror/state';
import { type EditorView, showPanel } from '@codemirror/view';
import { type Cell, MarkdownCell } from '@jupyterlab/cells';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';

import { accept, PENDING_KEY, type PendingEdit, pendingEdit, reject } from './cellEdits';
import { buttonRow } from './shared';

const TITLES: Record<PendingEdit['action'], string> = {
  replace: 'Changed by Orion',
  insert_after: 'Added by Orion',
  delete: 'Deleted by Orion'
};

/** Show a diff in the cell's editor, with Accept and Reject, whenever the cell has a pending edit. */
export function showPendingEdits(panel: NotebookPanel, cell: Cell): void {
  const compartment = new Compartment();
  const show = async () => {
    // Rendering would hide the diff, and load whatever the model's Markdown links to.
    if (cell instanceof MarkdownCell && pendingEdit(cell.model)) {
      cell.rendered = false;
    }
    await cell.ready;
    if (!cell.isDisposed && cell.editor) {
      const view = (cell.editor as unknown as { editor: EditorView }).editor;
      if (!compartment.get(view.state)) {
        cell.editor.injectExtension(compartment.of([]));
      }
      const pending = pendingEdit(cell.model);
      // The merge view keeps its first original, so it is taken away before it is given another.
      view.dispatch({ effects: compartment.reconfigure([]) });
      view.dispatch({
        effects: compartment.reconfigure(pending ? diffView(panel, cell, pending) : [])
      });
    }
  };
  cell.model.metadataChanged.connect((_, { key }) => key === PENDING_KEY && void show(), cell);
  if (cell instanceof MarkdownCell) {
    // Run All renders it, without the user having answered.
    cell.renderedChanged.connect(
      (_, isRendered) => isRendered && pendingEdit(cell.model) && queueMicrotask(() => void show())
    );
  }
  cell.model.sharedModel.changed.connect((text, { sourceChange }) => {
    const pending = sourceChange && pendingEdit(cell.model);
    // The user has taken the edit back themselves, as with Ctrl+Z.
    if (pending?.action === 'replace' && pending.before === text.getSource()) {
      queueMicrotask(() => cell.model.deleteMetadata(PENDING_KEY));
    }
  }, cell);
  if (pendingEdit(cell.model)) {
    void show();
  }
}

function diffView(panel: NotebookPanel, cell: Cell, { action, before }: PendingEdit): Extension {
  const { content, sessionContext, model } = panel;
  const acceptAndRun = () => {
    accept(model!, cell.model);
    void NotebookActions.runCells(content, [cell], sessionContext);
  };
  const isCode = cell.model.type === 'code' && action !== 'delete';
  const onlyAccept = () => accept(model!, cell.model);
  const dom = buttonRow('orion-DiffBar', {
    ...(isCode && { 'Accept and run': acceptAndRun }),
    Accept: cell instanceof MarkdownCell && action !== 'delete' ? acceptAndRun : onlyAccept,
    Reject: () => reject(model!, cell.model)
  });
  dom.prepend(Object.assign(document.createElement('span'), { textContent: TITLES[action] }));
  dom.dataset.action = action;
  return [
    unifiedMergeView({ original: before, mergeControls: false, gutter: false }),
    showPanel.of(() => ({ dom }))
  ];
}
