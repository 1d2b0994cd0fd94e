import type { Client } from '../api/client';
import type { Result } from '../api/types';
import { isLive, Turn, type TurnHost } from './turn';

export interface Notifications {
  /** Say that a run waits or has ended, unless the user is looking at it. */
  show(run: Result): void;
  /** Take down what was said of the run, or of the chat, with this id. */
  dismiss(id: string): void;
}

/** The unfinished turns of every chat. They are followed while out of sight, to notify the user. */
export class LiveTurns {
  private readonly turns = new Map<string, Turn>();
  /** The runs whose end is news in this tab. One that another tab started is only if it waits. */
  private readonly awaited = new Set<string>();
  private readonly host: TurnHost;

  constructor(
    private readonly client: Client,
    private readonly notifications: Notifications,
    chat: Omit<TurnHost, 'longPolls'>
  ) {
    const onStatusChanged = (run: Result) => {
      if (!isLive(run)) {
        this.turns.delete(run.run_id);
      }
      this.notify(run);
      chat.onStatusChanged(run);
    };
    this.host = { ...chat, onStatusChanged, longPolls: 0 };
  }

  get isEmpty(): boolean {
    return this.turns.size === 0;
  }

  /** Return a run's turn, which is the same one for as long as the run is live. */
  turnOf = (run: Result): Turn => {
    const turn = this.turns.get(run.run_id) ?? new Turn(this.client, run, this.host);
    if (isLive(turn.state.run)) {
      this.turns.set(run.run_id, turn);
    }
    return turn;
  };

  /** Follow a run, and notify the user of its end too. */
  awaitEnd(run: Result): void {
    this.awaited.add(run.run_id);
    this.turnOf(run);
  }

  /** Follow every run that is live on the server. After a page load, each counts as this tab's. */
  async find({ isPageLoad }: { isPageLoad: boolean }): Promise<void> {
    for (const run of await this.client.liveRuns()) {
      const isNews = isPageLoad || !this.turns.has(run.run_id);
      const turn = this.turnOf(run);
      turn.follow();
      if (isPageLoad) {
        this.awaitEnd(run);
      }
      if (isNews) {
        this.notify(turn.state.run);
      }
    }
  }

  /** Return 'waiting' if any of a chat's runs is, else 'running' if any is. */
  statusOf(chatId: string): Result['status'] | undefined {
    const runs = this.runsOf(chatId);
    return (runs.find(({ status }) => status === 'waiting') ?? runs.at(0))?.status;
  }

  /** Say no more of the runs of a chat that is being deleted. */
  forget(chatId: string): void {
    for (const { run_id } of this.runsOf(chatId)) {
      this.turns.delete(run_id);
      this.awaited.delete(run_id);
    }
    this.notifications.dismiss(chatId);
  }

  private runsOf(chatId: string): Result[] {
    return [...this.turns.values()]
      .map(({ state }) => state.run)
      .filter(run => run.chat_id === chatId);
  }

  private notify(run: Result): void {
    this.notifications.dismiss(run.run_id);
    if (run.status === 'waiting' || (!isLive(run) && this.awaited.delete(run.run_id))) {
      this.notifications.show(run);
    }
  }
}
