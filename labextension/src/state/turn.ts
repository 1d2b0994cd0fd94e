import { ApiError, type Client } from '../api/client';
import type { AnswerRequest, CellView, EventPage, FileChange, Result } from '../api/types';
import { messageOf, Observable, sleep } from './observable';

const LONG_POLL_SECONDS = 25;
/** A browser opens at most six connections to a server for all its tabs, and JupyterLab needs some. */
const MOST_LONG_POLLS = 2;
export const PAUSE_MS = { batching: 25, shortPoll: 700, outOfSight: 1500, reconnect: 1500 };

export const isLive = (run: Result): boolean =>
  run.status === 'running' || run.status === 'waiting';

export const tree = (run: Result): Result[] => [run, ...run.children.flatMap(tree)];

/** The user's files that a run and those below it changed, and that Undo puts back. */
export const changedFiles = (run: Result): FileChange[] =>
  tree(run).flatMap(({ files }) => files.filter(({ change }) => change !== 'in_run_folder'));

export interface TurnState {
  run: Result;
  /** Each run's cells in the order of execution, by run id. */
  cells: Record<string, CellView[]>;
  /** By run id, the reply that a model is writing. */
  drafts: Record<string, string>;
  problem: string | null;
}

/** What a turn needs from the chat. */
export interface TurnHost {
  /** How many long polls its turns have open. */
  longPolls: number;
  report: (error: unknown) => void;
  isInSight: (run: Result) => boolean;
  /** Called when a run starts to wait for the user, goes on, or ends. */
  onStatusChanged: (run: Result) => void;
}

/** One message and the tree of runs that answers it. */
export class Turn extends Observable<TurnState> {
  private after = 0;
  private following = false;

  constructor(
    private readonly client: Client,
    run: Result,
    private readonly host: TurnHost
  ) {
    super({ run, cells: {}, drafts: {}, problem: null });
    if (isLive(run)) {
      this.follow();
    }
  }

  /** Read the events to their end. A finished turn's cells are fetched only once they are looked at. */
  follow = (): void => {
    if (!this.following) {
      this.following = true;
      void this.poll();
    }
  };

  stop = (run: Result): void => void this.client.stop(run.run_id).catch(this.host.report);

  answer = (answer: AnswerRequest): void =>
    void this.client.answer(this.state.run.run_id, answer).catch(this.host.report);

  private async poll(): Promise<void> {
    const { host } = this;
    for (;;) {
      const isInSight = host.isInSight(this.state.run);
      // After a failure, only an answer that comes at once shows that the server is back.
      const waits = isInSight && !this.state.problem && host.longPolls < MOST_LONG_POLLS ? 1 : 0;
      let pause = waits ? PAUSE_MS.batching : isInSight ? PAUSE_MS.shortPoll : PAUSE_MS.outOfSight;
      host.longPolls += waits;
      try {
        const id = this.state.run.run_id;
        const page = await this.client.events(id, this.after, waits * LONG_POLL_SECONDS);
        this.apply(page);
        if (!page.live) {
          return;
        }
      } catch (error) {
        const isFinal = error instanceof ApiError && error.isFinal;
        this.update({ problem: messageOf(error) + (isFinal ? '' : ' Trying again…') });
        if (isFinal) {
          this.following = false;
          return;
        }
        pause = PAUSE_MS.reconnect;
      } finally {
        host.longPolls -= waits;
      }
      await sleep(pause);
    }
  }

  private apply({ events }: EventPage): void {
    const before = this.state.run;
    let run = before;
    const cells = { ...this.state.cells };
    const drafts = { ...this.state.drafts };
    for (const event of events) {
      this.after = event.seq;
      if (event.type === 'run') {
        run = event.run;
      } else if (event.type === 'text') {
        drafts[event.run_id] = event.text && (drafts[event.run_id] ?? '') + event.text;
      } else {
        if (!cells[event.run_id] || cells[event.run_id] === this.state.cells[event.run_id]) {
          cells[event.run_id] = (cells[event.run_id] ?? []).slice();
        }
        cells[event.run_id][event.order] = event.cell;
      }
    }
    // The process that ran a cell may have been killed before it could report the cell's end.
    for (const id of isLive(run) ? [] : Object.keys(cells)) {
      cells[id] = cells[id].map(cell =>
        cell.state === 'running' ? { ...cell, state: 'stopped' } : cell
      );
    }
    this.update({ run, cells, drafts, problem: null });
    if (isLive(before) && (!isLive(run) || run.question?.id !== before.question?.id)) {
      this.host.onStatusChanged(run);
    }
  }
}
