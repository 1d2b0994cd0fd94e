import type { Client } from '../api/client';
import type { Chat, ChatContents, Listing, Result, RunRequest } from '../api/types';
import { messageOf, Observable } from './observable';
import { Turn } from './turn';

export interface ChatState {
  /** Null until a new chat's first message is sent. */
  chat: Chat | null;
  chats: Chat[];
  turns: Turn[];
  listing: Listing | null;
  text: string;
  /** The picker's agent, or '' for automatic routing. */
  agent: string;
  followUp: Result | null;
  isReady: boolean;
  isSending: boolean;
  problem: string | null;
}

/** Where the open chat's id is kept across reloads: '' for a new chat, null if none was ever kept. */
export interface Memory {
  read(): string | null;
  write(chatId: string): void;
}

export class ChatModel extends Observable<ChatState> {
  private browserFolder = '';
  private chatFolder = '';
  private listings = 0;
  private restored: Promise<void> | null = null;

  constructor(
    private readonly client: Client,
    private readonly memory: Memory
  ) {
    super({
      chat: null,
      chats: [],
      turns: [],
      listing: null,
      text: '',
      agent: '',
      followUp: null,
      isReady: false,
      isSending: false,
      problem: null
    });
  }

  /** Nothing is asked of the server until the panel is first shown. */
  shown(): void {
    this.restored ??= this.attempt(this.restore()).finally(() => this.update({ isReady: true }));
    void this.restored.then(this.refreshListing);
  }

  setFolder(folder: string): void {
    this.browserFolder = folder;
    if (this.state.isReady && !this.state.chat) {
      this.refreshListing();
    }
  }

  setText = (text: string): void => {
    if (text.startsWith('/') && !this.state.text.startsWith('/')) {
      this.refreshListing();
    }
    this.update({ text, problem: null });
  };

  setAgent = (agent: string): void => this.update({ agent, followUp: null });

  setFollowUp = (followUp: Result | null): void => this.update({ followUp });

  report = (error: unknown): void => this.update({ problem: messageOf(error) });

  refreshListing = (): void => {
    const request = ++this.listings;
    const folder = this.state.chat ? this.chatFolder : this.browserFolder;
    this.client
      .listing(folder)
      .then(listing => request === this.listings && this.update({ listing }), this.report);
  };

  refreshChats = (): void => {
    this.client.chats().then(chats => this.update({ chats }), this.report);
  };

  startNew = (): void => this.show(null);

  open = (id: string): Promise<void> =>
    this.attempt(this.client.chat(id).then(contents => this.show(contents)));

  /** Send the composer's text. It comes back if the server refuses it, so that nothing typed is lost. */
  send = async (): Promise<void> => {
    const { text, agent, followUp, isSending } = this.state;
    if (isSending || !text.trim()) {
      return;
    }
    this.update({ text: '', followUp: null });
    const continues = followUp && !text.trimStart().startsWith('/');
    const to = continues ? { follow_up: followUp.run_id } : { agent: agent || null };
    if (!(await this.start({ text: text.trim(), ...to }))) {
      this.update({ text: text + this.state.text, followUp });
    }
  };

  runAllCells = (run: Result): void => {
    void this.start({ text: run.message, agent: run.agent, run_all: true });
  };

  private async start(request: RunRequest): Promise<boolean> {
    this.update({ isSending: true, problem: null });
    try {
      await this.restored;
      const folder = this.browserFolder;
      // A refused first message must not tie the chat to a workspace, so the chat is adopted only after it.
      const created = this.state.chat
        ? null
        : await this.client.newChat(request.text ?? '', folder);
      const chat_id = (created ?? this.state).chat!.id;
      const run = await this.client.start({ ...request, chat_id, folder });
      if (created) {
        this.adopt(created);
      }
      if (this.state.chat?.id === chat_id) {
        this.update({ turns: [...this.state.turns, new Turn(this.client, run)] });
      }
      this.refreshListing();
      return true;
    } catch (error) {
      this.report(error);
      return false;
    } finally {
      this.update({ isSending: false });
    }
  }

  private async restore(): Promise<void> {
    const chats = await this.client.chats();
    this.update({ chats });
    const id = this.memory.read() ?? chats[0]?.id;
    const contents = id ? await this.client.chat(id).catch(() => null) : null;
    if (contents) {
      this.show(contents);
    }
  }

  private show(contents: ChatContents | null): void {
    this.state.turns.forEach(turn => turn.dispose());
    this.adopt(contents);
    const runs = contents?.runs ?? [];
    const last = runs.findLast(run => run.route !== 'slash' && !run.follows);
    this.update({
      turns: runs.map(run => new Turn(this.client, run)),
      agent: last?.route === 'picker' ? last.agent : '',
      followUp: null,
      problem: null
    });
    this.refreshListing();
  }

  private adopt(contents: ChatContents | null): void {
    this.chatFolder = contents?.folder ?? '';
    this.memory.write(contents?.chat.id ?? '');
    this.update({ chat: contents?.chat ?? null });
  }

  private attempt(work: Promise<void>): Promise<void> {
    return work.catch(this.report);
  }
}
