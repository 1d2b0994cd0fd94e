import { PathExt } from '@jupyterlab/coreutils';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';

import type { Client } from '../api/client';
import type { Result } from '../api/types';
import type { UserNotebooks } from '../components/services';
import { tree } from '../state/turn';
import { servedPath } from './activeNotebook';
import { undoEdits } from './cellEdits';

/** Finds and opens the user's own notebooks, and takes back what a run changed in them. */
export class OpenNotebooks implements UserNotebooks {
  constructor(
    private readonly manager: IDocumentManager,
    private readonly tracker: INotebookTracker | null,
    private readonly client: Client,
    private readonly canOpen: boolean
  ) {}

  /** `path` is from the server's root. */
  find(path: string): NotebookPanel | undefined {
    return this.tracker?.find(panel => servedPath(this.manager.services.contents, panel) === path);
  }

  /** Open a notebook without taking the focus, as the user may be typing. */
  open(path: string): NotebookPanel | undefined {
    const opened =
      this.canOpen && this.manager.openOrReveal(path, 'Notebook', undefined, { activate: false });
    return (opened || undefined) as NotebookPanel | undefined;
  }

  reveal(run: Result, folder: string, path: string): void {
    this.manager.openOrReveal(fromServerRoot(run, folder, path));
  }

  async undo(run: Result, folder: string): Promise<void> {
    const files = tree(run).flatMap(({ files }) => files.map(({ path }) => path));
    const showing = files.flatMap(path => this.find(fromServerRoot(run, folder, path)) ?? []);
    for (const { title } of showing.filter(({ context }) => context.model.dirty)) {
      throw new Error(`${title.label} is open with unsaved changes, which undoing would lose.`);
    }
    if (files.length) {
      await this.client.undo(run.run_id);
      await Promise.all(showing.map(({ context }) => context.revert()));
    }
    for (const path of new Set(run.edits.map(edit => edit.path))) {
      const served = fromServerRoot(run, folder, path);
      await this.manager.services.contents.get(served, { content: false });
      const panel = this.find(served) ?? this.open(served);
      if (!panel) {
        throw new Error(`Open ${path} to undo its edits.`);
      }
      await panel.context.ready;
      undoEdits(
        panel.model!,
        run.edits.filter(edit => edit.path === path)
      );
    }
  }
}

/** A run names a file from its workspace, which is at `folder`, or by an absolute path. */
const fromServerRoot = ({ workspace }: Result, folder: string, path: string): string =>
  PathExt.join(folder, path.startsWith('/') ? PathExt.relative(workspace, path) : path);
