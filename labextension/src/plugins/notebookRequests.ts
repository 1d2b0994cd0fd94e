/** Carries out runs' requests to read, edit and run the notebooks that are open in this tab. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { type Cell, CodeCell, type ICellModel } from '@jupyterlab/cells';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';

import type { Client } from '../api/client';
import type { NotebookRequest, TabReply, UserCell } from '../api/types';
import { messageOf } from '../state/observable';
import { applyEdit } from './cellEdits';
import type { OpenNotebooks } from './openNotebooks';

const SCHEMA = 'urn:jupyter-orion:notebook-request';
const KERNEL_START_MS = 20_000;
const BUSY_MS = 3000;
const LATEST_IMAGES = 4;
const LONGEST_TEXT = 100_000;

interface Announcement {
  id: string;
  path: string;
  tab: string | null;
  only_reads: boolean;
  is_cancelled: boolean;
}

export function answerNotebookRequests(
  app: JupyterFrontEnd,
  client: Client,
  notebooks: OpenNotebooks,
  tab: string
): void {
  /** The requests that this tab has taken, each with a way to cancel it. */
  const taken = new Map<string, AbortController>();

  const answer = async ({ id, path, tab: wanted, only_reads }: Announcement) => {
    await app.restored;
    const open = notebooks.find(path);
    // What comes before the colon outlasts a reload.
    const isWanted = wanted?.split(':')[0] === tab.split(':')[0];
    if (!open && !isWanted) {
      return;
    }
    const rank = !open ? 3 : isWanted ? 0 : document.hasFocus() ? 1 : 2;
    const request = await client.offerForRequest(id, tab, rank);
    if (!request || taken.has(id)) {
      return;
    }
    taken.set(id, new AbortController());
    const panel = open ?? (only_reads ? undefined : notebooks.open(path));
    const reply = panel
      ? await carryOut(panel, request, taken.get(id)!.signal).catch(error => ({
          error: messageOf(error)
        }))
      : { is_open: false };
    await client.replyToRequest(id, { tab, ...reply });
  };

  app.serviceManager.events.stream.connect((_, event) => {
    const announced = event as unknown as Announcement;
    if (event.schema_id === SCHEMA && announced.is_cancelled) {
      taken.get(announced.id)?.abort();
    } else if (event.schema_id === SCHEMA) {
      // The run finds out by itself that this tab did not reply.
      answer(announced).catch(() => undefined);
    }
  });
}

async function carryOut(
  panel: NotebookPanel,
  { edit, run }: NotebookRequest,
  cancelled: AbortSignal
): Promise<Omit<TabReply, 'tab'>> {
  await panel.context.ready;
  const { content, model } = panel;
  if (edit) {
    applyEdit(model!, edit);
    const index = content.widgets.findIndex(widget => widget.model.id === edit.cell);
    // Not `scrollToCell`, which would take the focus from a user who is typing a message.
    if (index >= 0 && !content.node.contains(document.activeElement)) {
      void content.scrollToItem(index, 'smart').catch(() => undefined);
    }
    return {};
  }
  const cells = Object.keys(run).length ? await runCells(panel, run, cancelled) : [...model!.cells];
  return { cells: asUserCells(cells) };
}

async function runCells(
  panel: NotebookPanel,
  sources: Record<string, string>,
  cancelled: AbortSignal
): Promise<ICellModel[]> {
  const { content, sessionContext } = panel;
  const kernel = await idleKernel(panel);
  const interrupt = () => void kernel.interrupt();
  const ran: Cell[] = [];
  cancelled.addEventListener('abort', interrupt);
  try {
    for (const [id, source] of Object.entries(sources)) {
      const cell = content.widgets.find(({ model }) => model.id === id);
      if (cancelled.aborted || cell?.model.sharedModel.getSource() !== source) {
        throw new Error(`Cell ${id} has changed since it was approved, so it did not run.`);
      }
      ran.push(cell);
      if (!(await NotebookActions.runCells(content, [cell], sessionContext))) {
        if (panel.isDisposed) {
          throw new Error('The user closed the notebook while it was running.');
        }
        if (!(
          cell instanceof CodeCell && cell.model.outputs.toJSON().some(output => output.ename)
        )) {
          throw new Error(
            "The notebook's kernel died or was restarted, so its variables are gone. Run its cells again."
          );
        }
        break;
      }
    }
  } finally {
    cancelled.removeEventListener('abort', interrupt);
  }
  return ran.map(({ model }) => model);
}

async function idleKernel({ sessionContext }: NotebookPanel) {
  const pause = (ms: number) => new Promise(resolve => setTimeout(resolve, ms));
  const isStarting = () => /init|start|connecting|unknown/.test(sessionContext.kernelDisplayStatus);
  const began = Date.now();
  for (;;) {
    const kernel = sessionContext.session?.kernel;
    const waited = Date.now() - began;
    if (kernel?.status === 'idle' && kernel.connectionStatus === 'connected') {
      return kernel;
    }
    if (kernel?.status === 'busy' && waited > BUSY_MS) {
      throw new Error(
        "The notebook's kernel is busy. Try again once its cell has finished, or interrupt it."
      );
    }
    const isGone = kernel ? kernel.status === 'dead' : sessionContext.isReady || !isStarting();
    if (isGone || waited > KERNEL_START_MS) {
      throw new Error(
        "The notebook's kernel is not running. Restart it, and run the cells that you need again."
      );
    }
    await pause(100);
  }
}

/** The cells with only as much of their outputs as a model is shown. */
function asUserCells(cells: ICellModel[]): UserCell[] {
  let images = 0;
  const shortened = (key: string, value: unknown) => {
    if (/^image\//.test(key)) {
      return /png|jpeg/.test(key) && images++ < LATEST_IMAGES ? value : '';
    }
    const isLong = typeof value === 'string' && value.length > 2 * LONGEST_TEXT;
    return isLong ? `${value.slice(0, LONGEST_TEXT)}\n…\n${value.slice(-LONGEST_TEXT)}` : value;
  };
  const latestFirst = cells.toReversed().map(cell => ({
    id: cell.id,
    cell_type: cell.type,
    source: cell.sharedModel.getSource(),
    outputs: ((cell.toJSON().outputs ?? []) as object[])
      .toReversed()
      .map(output => JSON.parse(JSON.stringify(output, shortened)) as Record<string, unknown>)
      .toReversed()
  }));
  return latestFirst.toReversed();
}
