import { PathExt } from '@jupyterlab/coreutils';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import { type INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';

import type { Client } from '../api/client';
import type { Result } from '../api/types';
import type { UserNotebooks } from '../components/services';
import { changedFiles } from '../state/turn';
import { servedPath } from './activeNotebook';
import { undoEdits } from './cellEdits';

/** Finds and opens the user's own notebooks, and takes back what a run changed in them. */
export class OpenNotebooks implements UserNotebooks {
  private readonly renames: [string, string][] = [];

  constructor(
    private readonly manager: IDocumentManager,
    private readonly tracker: INotebookTracker | null,
    private readonly client: Client,
    private readonly canOpen: boolean
  ) {
    manager.services.contents.fileChanged.connect((_, { type, oldValue, newValue }) => {
      if (type === 'rename' && oldValue?.path && newValue?.path) {
        this.renames.push([oldValue.path, newValue.path]);
      }
    });
  }

  /** The open notebook that is at `path` from the server's root; or else, if asked, the one that was there until a rename. */
  find(path: string, followsRenames = false): NotebookPanel | undefined {
    const at = (wanted: string) =>
      this.tracker?.find(panel => servedPath(this.manager.services.contents, panel) === wanted);
    return (
      at(path) ??
      (followsRenames
        ? at(this.renames.reduce((now, [from, to]) => (now === from ? to : now), path))
        : undefined)
    );
  }

  /** Open a notebook without taking the focus, as the user may be typing. */
  open(path: string): NotebookPanel | undefined {
    const opened =
      this.canOpen && this.manager.openOrReveal(path, 'Notebook', undefined, { activate: false });
    return (opened || undefined) as NotebookPanel | undefined;
  }

  reveal(run: Result, folder: string, path: string): void {
    const edit = run.edits.find(edit => edit.path === path);
    const edited = this.find(fromServerRoot(run, folder, path), true);
    const opened = this.manager.openOrReveal(
      edited?.context.path ?? fromServerRoot(run, folder, path)
    );
    if (edit && opened instanceof NotebookPanel) {
      void opened.revealed.then(() => {
        const index = opened.content.widgets.findIndex(({ model }) => model.id === edit.cell);
        opened.content.activeCellIndex = Math.max(index, 0);
        return opened.content.scrollToItem(Math.max(index, 0), 'smart');
      });
    }
  }

  async undo(run: Result, folder: string): Promise<string | null> {
    const files = changedFiles(run);
    const showing = files.flatMap(
      ({ path }) => this.manager.findWidget(fromServerRoot(run, folder, path), null) ?? []
    );
    for (const { title } of showing.filter(({ context }) => context.model.dirty)) {
      throw new Error(`${title.label} is open with unsaved changes, which undoing would lose.`);
    }
    if (files.length) {
      await this.client.undo(run.run_id);
      for (const widget of showing) {
        const { contents } = this.manager.services;
        const exists = await contents
          .get(widget.context.path, { content: false })
          .catch(() => null);
        await (exists ? widget.context.revert() : widget.close());
      }
    }
    const left: string[] = [];
    for (const path of new Set(run.edits.map(edit => edit.path))) {
      const served = fromServerRoot(run, folder, path);
      const exists = await this.manager.services.contents
        .get(served, { content: false })
        .catch(() => null);
      const panel = this.find(served, !exists) ?? (exists && this.open(served));
      if (!panel) {
        throw new Error(`Open ${path} to undo its edits. It may have been renamed.`);
      }
      await panel.context.ready;
      const cells = undoEdits(
        panel.model!,
        run.edits.filter(edit => edit.path === path)
      );
      left.push(
        ...cells.map(
          cell => `cell ${[...panel.model!.cells].indexOf(cell) + 1} of ${panel.title.label}`
        )
      );
    }
    return left.length ? `Changed since, and so left alone: ${left.join(', ')}.` : null;
  }
}

/** A run names a file from its workspace, which is at `folder`, or by an absolute path. */
const fromServerRoot = ({ workspace }: Result, folder: string, path: string): string =>
  PathExt.join(folder, path.startsWith('/') ? PathExt.relative(workspace, path) : path);
