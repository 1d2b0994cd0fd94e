import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import type { Contents } from '@jupyterlab/services';

import type { RunRequest } from '../api/types';
import type { ActiveNotebook, NotebookState } from '../state/activeNotebook';
import { Observable } from '../state/observable';
import { DRIVE } from './documents';

export const RUN_RECORD = new RegExp(`^${DRIVE}:(.*/)?@[\\w-]+/tmp/|/subagents/tmp/`);

/** Follows the notebook that the user last worked in. A run's record is never that. */
export class NotebookFollower extends Observable<NotebookState> implements ActiveNotebook {
  /** The user's open notebooks, the most recently used last. */
  private recent: NotebookPanel[] = [];
  private leftOut: NotebookPanel | undefined;

  constructor(
    tracker: INotebookTracker | null,
    private readonly contents: Contents.IManager
  ) {
    super({ path: null, kernel: null });
    tracker?.currentChanged.connect((_, panel) => this.use(panel));
    this.use(tracker?.currentWidget ?? null);
  }

  get panel(): NotebookPanel | undefined {
    return this.recent.at(-1);
  }

  get kernelId(): string | undefined {
    return this.panel?.sessionContext.session?.kernel?.id;
  }

  leaveOut = (): void => {
    this.leftOut = this.panel;
    this.refresh();
  };

  asSent(): RunRequest['notebook'] {
    const { path, kernel } = this.state;
    if (!path) {
      return null;
    }
    const { model, content } = this.panel!;
    const sources = [...model!.cells].map(cell => [cell.id, cell.sharedModel.getSource()] as const);
    return {
      path,
      kernel,
      cell: content.activeCell?.model.id,
      sources: Object.fromEntries(sources)
    };
  }

  /** Make `panel` the active notebook, even if it had been left out. */
  use(panel: NotebookPanel | null): void {
    if (!panel || RUN_RECORD.test(panel.context.path)) {
      return;
    }
    if (!this.recent.includes(panel)) {
      panel.context.pathChanged.connect(this.refresh);
      panel.sessionContext.kernelChanged.connect(this.refresh);
      panel.content.node.addEventListener(
        'focusin',
        () => panel === this.leftOut && this.use(panel)
      );
      panel.disposed.connect(() => {
        this.recent = this.recent.filter(other => other !== panel);
        this.refresh();
      });
    }
    this.recent = [...this.recent.filter(other => other !== panel), panel];
    this.leftOut = undefined;
    this.refresh();
  }

  private refresh = (): void => {
    const { panel } = this;
    // An open agent takes Insert and `@variable`, but a model must not edit what is trusted.
    const path = panel && panel !== this.leftOut ? servedPath(this.contents, panel) : null;
    const kernel = (path && panel?.sessionContext.session?.kernel?.name) ?? null;
    if (path !== this.state.path || kernel !== this.state.kernel) {
      this.update({ path, kernel });
    }
  };
}

/** The notebook's path from the server's root, or null if it is on another drive. */
export function servedPath(contents: Contents.IManager, { context }: NotebookPanel): string | null {
  // Earlier versions of jupyter-collaboration open the server's files on a drive called RTC.
  const isServed = ['', 'RTC'].includes(contents.driveName(context.path));
  return isServed ? contents.localPath(context.path) : null;
}
