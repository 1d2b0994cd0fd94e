import type { ChatModel } from '../state/chat';
import type { SavedDraft } from '../state/draft';

interface Saved {
  chatId?: string;
  draft: SavedDraft;
  hasLiveRuns?: boolean;
}

/** Keeps a browser tab's chat and draft across a reload. A new tab gets the chat last opened in any. */
export class TabState {
  private readonly tabKey: string;
  private readonly saved: Saved;

  constructor(private readonly key: string) {
    this.tabKey = `${key}:tab`;
    this.saved = (JSON.parse(sessionStorage.getItem(this.tabKey) ?? 'null') as Saved | null) ?? {
      draft: { text: '' }
    };
  }

  /** Whether runs were live when the page was left. */
  get hadLiveRuns(): boolean {
    return this.saved.hasLiveRuns ?? false;
  }

  recall = (): string | null => this.saved.chatId ?? localStorage.getItem(this.key);

  remember = (chatId: string): void => {
    this.saved.chatId = chatId;
    localStorage.setItem(this.key, chatId);
  };

  /** Give `chat` the saved draft, and save its draft when the page is left. */
  keep(chat: ChatModel): void {
    const save = (draft: SavedDraft) =>
      sessionStorage.setItem(
        this.tabKey,
        JSON.stringify({ ...this.saved, draft, hasLiveRuns: !chat.live.isEmpty })
      );
    chat.draft.load(this.saved.draft);
    addEventListener('pagehide', () => {
      // The text goes first, in case an attached cell's output is too large for the storage.
      save({ text: chat.draft.state.text });
      save(chat.draft.save());
    });
  }
}
