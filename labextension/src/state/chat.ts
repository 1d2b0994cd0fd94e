import { ApiError, type Client, UNREACHABLE } from '../api/client';
import type { Chat, ChatContents, Listing, ModelState, Result, RunRequest } from '../api/types';
import type { ActiveNotebook } from './activeNotebook';
import { GENERAL, PROFILER } from './completions';
import { canSend, Draft } from './draft';
import { WorkspaceKernel } from './kernel';
import { LiveTurns, type Notifications } from './liveTurns';
import { messageOf, Observable, sleep } from './observable';
import { isLive, PAUSE_MS, type Turn } from './turn';

/** A chat opens with this many turns, however long it is. */
const PAGE = 10;

export interface ChatState {
  /** Null until a new chat's first message is sent. */
  chat: Chat | null;
  turns: Turn[];
  hasEarlier: boolean;
  /** The folder that file names are relative to, as a path in the file browser. */
  folder: string;
  listing: Listing | null;
  /** Null where the user may not see the settings. */
  models: ModelState | null;
  /** Whether this chat's runs go without the sandbox. */
  hasFullAccess: boolean;
  showsChats: boolean;
  /** Rises whenever the list of chats may have changed. */
  listVersion: number;
  isReady: boolean;
  isSending: boolean;
  problem: string | null;
}

export interface ChatOptions {
  /** True if the page shows a single document, as in Jupyter Notebook. */
  isDocumentPage: boolean;
  /** Return the chat id saved before a reload: '' for a new chat, or null if none was saved. */
  recall(): string | null;
  remember(chatId: string): void;
  /** Resolves once the file browser has returned to its folder after a reload. */
  browserRestored(): Promise<void>;
  notebook: ActiveNotebook;
  /** Tells this browser tab from others. */
  tab: string;
  isPageVisible(): boolean;
  notifications: Notifications;
}

/** The state of the chat panel: the open chat, its turns and the draft. It has no view. */
export class ChatModel extends Observable<ChatState> {
  readonly draft = new Draft();
  readonly kernel: WorkspaceKernel;
  readonly live: LiveTurns;
  readonly notebook: ActiveNotebook;
  /** The open chat's workspace, as a path in the file browser. */
  chatFolder: string | null = null;
  private browserFolder = '';
  private listings = 0;
  /** Counts the changes of chat, so that a slow answer can tell that its chat has been left. */
  private visits = 0;
  private opening: string | null = null;
  private reconnecting: Promise<void> | null = null;
  private restored: Promise<void> | null = null;

  constructor(
    readonly client: Client,
    private readonly options: ChatOptions
  ) {
    super({
      chat: null,
      turns: [],
      hasEarlier: false,
      folder: '',
      listing: null,
      models: null,
      hasFullAccess: false,
      showsChats: false,
      listVersion: 0,
      isReady: false,
      isSending: false,
      problem: null
    });
    this.notebook = options.notebook;
    this.kernel = new WorkspaceKernel(client, () => ({
      folder: this.chatFolder ?? this.browserFolder,
      chat_id: this.state.chat?.id ?? '',
      notebook_kernel: this.notebook.state.kernel ?? ''
    }));
    this.live = new LiveTurns(client, options.notifications, {
      isInSight: run => run.chat_id === this.state.chat?.id && options.isPageVisible(),
      onStatusChanged: this.onStatusChanged,
      report: this.report
    });
    this.notebook.subscribe(() => this.state.isReady && this.kernel.refresh());
  }

  /** Call when the panel is shown. No request is sent to the server before the first call. */
  async shown(): Promise<void> {
    this.restored ??= this.restore()
      .catch(this.report)
      .finally(() => {
        this.update({ isReady: true });
        this.live.find({ isPageLoad: true }).then(this.listChanged, this.report);
      });
    this.client.modelState().then(this.setModels, () => undefined);
    await this.restored;
    this.refreshListing();
    const agent = this.state.turns.at(-1)?.state.run.agent ?? PROFILER;
    // The parent's kernel is warmed once the user starts to type, by when it is known which that is.
    if (agent !== GENERAL) {
      this.warm(agent);
    }
  }

  /** Take in what other tabs have done meanwhile. Does nothing until the panel has been shown. */
  catchUp = async (): Promise<void> => {
    if (this.restored) {
      await this.restored;
      await Promise.all([this.refreshTurns(), this.live.find({ isPageLoad: false })]).catch(
        this.report
      );
      this.listChanged();
    }
  };

  listChanged = (): void => this.update({ listVersion: this.state.listVersion + 1 });

  setBrowserFolder(folder: string): void {
    this.browserFolder = folder;
    this.locate();
  }

  showChats = (showsChats: boolean): void =>
    // The list shows problems too, and one about the draft does not belong there.
    this.update(showsChats ? { showsChats, problem: null } : { showsChats });

  setFullAccess = (hasFullAccess: boolean): void => this.update({ hasFullAccess });

  setModels = (models: ModelState): void => this.update({ models });

  report = (error: unknown): void => {
    this.update({ problem: error === null ? null : messageOf(error) });
    if (this.state.problem === UNREACHABLE) {
      this.reconnecting ??= this.reconnect();
    }
  };

  refreshListing = (): void => {
    const request = ++this.listings;
    this.kernel.refresh();
    this.client.listing(this.chatFolder ?? this.browserFolder).then(
      listing => request === this.listings && this.update({ listing }),
      async error => {
        await this.relocate();
        return request === this.listings && this.report(error);
      }
    );
  };

  /** Send the next message to the workspace at `folder`, starting a new chat if needed. */
  async enter(folder: string): Promise<void> {
    await this.shown();
    if (this.chatFolder !== folder) {
      this.show(null);
      this.chatFolder = folder;
      this.locate();
    }
  }

  /** Have the server start a kernel for an agent that is likely to be run next. */
  warm = (name: string): void => {
    const { kernel } = this.kernel.state;
    const ofNotebook = kernel?.source === 'notebook' ? kernel.kernel : '';
    this.client.warm(this.state.folder, name, ofNotebook).catch(() => undefined);
  };

  startNew = (): void => this.show(null);

  /** Open a chat, unless another is chosen first. Returns whether it did. */
  async open(id: string): Promise<boolean> {
    this.opening = id;
    const contents = await this.client.chat(id, PAGE).catch(this.report);
    if (!contents || this.opening !== id) {
      return false;
    }
    this.show(contents);
    this.options.notifications.dismiss(id);
    return true;
  }

  async remove(id: string): Promise<void> {
    this.live.forget(id); // Deleting it stops its runs, which is no news.
    await this.client.deleteChat(id);
    this.forget(id);
  }

  /** Drop all trace of a chat that has been deleted. */
  forget(id: string): void {
    this.live.forget(id);
    if (this.state.chat?.id === id) {
      this.startNew();
    }
    this.listChanged();
  }

  showEarlier = (): void => {
    const { chat, turns } = this.state;
    this.client
      .chat(chat!.id, 5 * PAGE, turns[0].state.run.run_id)
      .then(({ runs, has_earlier }) => {
        if (this.state.turns[0] === turns[0]) {
          this.update({
            turns: [...runs.map(this.live.turnOf), ...this.state.turns],
            hasEarlier: has_earlier
          });
        }
      }, this.report);
  };

  upload = (file: File): void => {
    this.draft
      .attachUpload(file.name, this.client.upload(file, this.state.folder))
      .catch(this.report);
  };

  /** The run at work that the draft would go to. A command, a follow-up or another agent gets a run of its own. */
  steeredTurn(text = this.draft.state.text): Turn | undefined {
    const { agent, followUp } = this.draft.state;
    const live = this.state.turns.filter(({ state }) => isLive(state.run));
    const turn = live.findLast(({ state }) => state.run.question) ?? live.at(-1);
    const run = turn?.state.run;
    const isListening = run?.question ?? this.state.models?.model !== '';
    const isForAnother =
      followUp || /^\s*\/[^\s/]+(\s|$)/.test(text) || (agent && agent !== run?.agent);
    return isListening && !isForAnother ? turn : undefined;
  }

  /** Send the draft. It comes back if the server refuses it, so that nothing typed is lost. */
  send = async ({ asNewRun = false } = {}): Promise<void> => {
    await Promise.all([this.restored, this.options.browserRestored()]);
    if (this.state.isSending || !canSend(this.draft.state)) {
      return;
    }
    const steered = asNewRun ? undefined : this.steeredTurn();
    const { request, giveBack } = this.draft.take(this.state.folder);
    const { visits } = this;
    if (!(await this.start(request, steered))) {
      giveBack({ isSameChat: visits === this.visits });
    }
  };

  /** Send a message to the parent agent, and leave the draft as it is. */
  async askParent(request: RunRequest): Promise<void> {
    await this.shown();
    const steered = this.state.turns.findLast(
      ({ state: { run } }) => isLive(run) && run.agent === GENERAL && !run.question
    );
    await this.start({ ...request, agent: GENERAL }, steered);
  }

  /** Put the last message that was sent back into the draft. */
  recall = (): void => {
    const run = this.state.turns.at(-1)?.state.run;
    if (run) {
      this.draft.restore(run, run.steering.at(-1));
    }
  };

  /** Find the open chat's workspace again, which may have been renamed. */
  async relocate(): Promise<void> {
    const { chat } = this.state;
    const contents = chat && (await this.client.chat(chat.id, 1).catch(() => null));
    if (contents && this.state.chat === chat && contents.folder !== this.chatFolder) {
      this.adopt(contents);
    }
  }

  /**
   * Send a message: to `steered` if that is still at work, and otherwise as a new run. It goes to
   * the chat that is open now, whichever is open by the time that the server answers.
   */
  async start(request: RunRequest | Promise<RunRequest>, steered?: Turn): Promise<boolean> {
    if (this.state.isSending) {
      return false;
    }
    const { visits, chatFolder } = this;
    const { chat, folder, hasFullAccess } = this.state;
    this.update({ isSending: true, problem: null });
    try {
      const message = {
        kernel_id: this.notebook.kernelId,
        notebook: this.notebook.asSent(),
        ...(await request),
        folder
      };
      if (steered && (await this.steer(steered, message))) {
        return true;
      }
      // A refused first message must not tie the chat to a workspace, so the chat is adopted only after it.
      const created = chat
        ? null
        : await this.client.newChat(message.text || `/${message.agent}`, chatFolder ?? folder);
      const run = await this.client.start({
        ...message,
        chat_id: (created?.chat ?? chat)!.id,
        full_access: hasFullAccess,
        tab: this.options.tab
      });
      if (created && visits === this.visits) {
        this.adopt(created);
      }
      this.live.awaitEnd(run);
      this.addTurns([run]);
      this.listChanged();
      return true;
    } catch (error) {
      this.report(error);
      void this.relocate();
      return false;
    } finally {
      if (visits === this.visits) {
        this.update({ isSending: false });
      }
    }
  }

  /** Add those of `runs` that belong in the open chat and are missing from it. */
  private addTurns(runs: Result[]): void {
    const { chat, turns } = this.state;
    const shown = new Set(turns.map(({ state }) => state.run.run_id));
    const added = runs.filter(run => run.chat_id === chat?.id && !shown.has(run.run_id));
    const started = ({ state }: Turn) => Date.parse(state.run.started);
    if (added.length) {
      this.update({
        turns: [...turns, ...added.map(this.live.turnOf)].sort((a, b) => started(a) - started(b))
      });
    }
  }

  private async steer({ state }: Turn, message: RunRequest): Promise<boolean> {
    try {
      await this.client.steer(state.run.run_id, message);
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.status === 409) {
        return false;
      }
      throw error;
    }
  }

  /** Wait until the server answers again, and then stop saying that it does not. */
  private async reconnect(): Promise<void> {
    do {
      await sleep(PAUSE_MS.reconnect);
    } while ((await this.client.liveRuns().catch(messageOf)) === UNREACHABLE);
    this.reconnecting = null;
    if (this.state.problem === UNREACHABLE) {
      this.report(null);
    }
    this.refreshListing();
    await this.catchUp();
  }

  private onStatusChanged = (run: Result): void => {
    if (!isLive(run)) {
      this.refreshListing(); // The run may have made an agent.
    }
    this.update({}); // Where the draft would go has changed, and so has the list of chats.
  };

  /** Add the turns that were sent to the open chat from elsewhere. */
  private async refreshTurns(): Promise<void> {
    const { chat } = this.state;
    const contents =
      chat &&
      (await this.client.chat(chat.id, PAGE).catch(error => {
        if (!(error instanceof ApiError && error.status === 404)) {
          throw error;
        }
        if (this.state.chat?.id === chat.id) {
          this.forget(chat.id);
          this.report(error);
        }
      }));
    if (!contents || this.state.chat?.id !== chat.id) {
      return;
    }
    const { runs, has_earlier } = contents;
    const leavesGap =
      has_earlier && !this.state.turns.some(({ state }) => state.run.run_id === runs[0].run_id);
    if (leavesGap) {
      this.update({ turns: runs.map(this.live.turnOf), hasEarlier: true });
    } else {
      this.addTurns(runs);
    }
  }

  private async restore(): Promise<void> {
    const { visits } = this;
    const id = this.options.recall() ?? (await this.client.chats('', 1))[0]?.id;
    const contents = id ? await this.client.chat(id, PAGE).catch(() => null) : null;
    if (contents && (await this.fitsPage(contents)) && visits === this.visits) {
      const { agent, followUp } = this.draft.state;
      this.show(contents);
      if (agent || followUp) {
        this.draft.load({ agent, followUp });
      }
    } else {
      this.draft.setFollowUp(null);
    }
  }

  /**
   * Whether this page may open the chat. A single-document page has no file browser, so it opens
   * only its own workspace's chats.
   */
  private async fitsPage({ chat }: ChatContents): Promise<boolean> {
    if (!this.options.isDocumentPage) {
      return true;
    }
    return (await this.client.listing(this.browserFolder)).workspace === chat.workspace;
  }

  private show(contents: ChatContents | null): void {
    this.visits++;
    this.opening = null;
    const runs = contents?.runs ?? [];
    const last = runs.findLast(
      run => run.route !== 'slash' && (!run.follows || run.agent === GENERAL)
    );
    this.draft.setAgent(last?.route === 'picker' && last.agent !== GENERAL ? last.agent : '');
    this.update({
      turns: runs.map(this.live.turnOf),
      hasFullAccess: runs.at(-1)?.full_access ?? false,
      hasEarlier: contents?.has_earlier ?? false,
      isSending: false,
      problem: null
    });
    this.adopt(contents);
  }

  private adopt(contents: ChatContents | null): void {
    this.chatFolder = contents?.folder ?? null;
    this.options.remember(contents?.chat.id ?? '');
    this.update({ chat: contents?.chat ?? null });
    this.locate();
  }

  /** Follow the file browser's folder, but only within the open chat's workspace. */
  private locate(): void {
    const { browserFolder, chatFolder } = this;
    const isInside = !chatFolder || `${browserFolder}/`.startsWith(`${chatFolder}/`);
    this.update({ folder: isInside ? browserFolder : chatFolder });
    if (this.state.isReady) {
      this.refreshListing();
    }
  }
}
