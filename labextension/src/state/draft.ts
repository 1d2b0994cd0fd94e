import { PathExt } from '@jupyterlab/coreutils';

import type { Result, RunRequest, Snippet } from '../api/types';
import { GENERAL, quoted } from './completions';
import { Observable } from './observable';

/** What goes with a message: a file as the file browser names it, a file that was uploaded, or text. */
export type Attachment = { label: string } & (
  { file: string } | { upload: string } | { text: string }
);

export interface DraftState {
  text: string;
  /** The picker's agent, or '' for automatic routing. */
  agent: string;
  followUp: Result | null;
  attachments: Attachment[];
  uploading: number;
}

/** A draft as it is kept across a reload. */
export type SavedDraft = Partial<Omit<DraftState, 'uploading'>> & { picked?: [string, string][] };

export const canSend = ({ text, agent, followUp, attachments, uploading }: DraftState): boolean =>
  !uploading && Boolean(text.trim() || (agent && !followUp && attachments.length));

/** The message that is being written. */
export class Draft extends Observable<DraftState> {
  /** The file names that were completed into the text, each with the folder that it was chosen in. */
  private readonly picked = new Map<string, string>();

  constructor() {
    super({ text: '', agent: '', followUp: null, attachments: [], uploading: 0 });
  }

  save(): SavedDraft {
    const { text, agent, followUp, attachments } = this.state;
    return { text, agent, followUp, attachments, picked: [...this.picked] };
  }

  load({ picked = [], ...state }: SavedDraft): void {
    picked.forEach(([name, folder]) => this.pick(name, folder));
    this.update(state);
  }

  setText = (text: string): void => this.update({ text });

  pick = (name: string, folder: string): void => void this.picked.set(name, folder);

  setAgent = (agent: string): void => this.update({ agent, followUp: null });

  setFollowUp = (followUp: Result | null): void => this.update({ followUp });

  attach = (added: Attachment): void => {
    const others = this.state.attachments.filter(
      other => JSON.stringify(other) !== JSON.stringify(added)
    );
    this.update({ attachments: [...others, added] });
  };

  detach = (removed: Attachment): void =>
    this.update({ attachments: this.state.attachments.filter(other => other !== removed) });

  async attachUpload(label: string, upload: Promise<string>): Promise<void> {
    this.update({ uploading: this.state.uploading + 1 });
    try {
      this.attach({ label, upload: await upload });
    } finally {
      this.update({ uploading: this.state.uploading - 1 });
    }
  }

  /** Put a run's message, with what was attached to it, or a `later` message to that run, ahead of the draft. */
  restore(run: Result, later?: string): void {
    this.setText([later ?? run.message, this.state.text].filter(Boolean).join('\n'));
    if (later !== undefined) {
      return;
    }
    this.attachAgain(run);
    if (run.route === 'picker' && run.agent !== GENERAL) {
      this.update(run.follows ? { followUp: run } : { agent: run.agent });
    }
  }

  /** Make the draft a command that gives `agent` a run's message, with what was attached to it. */
  redirect(run: Result, agent: string): void {
    this.setText(`/${agent} ${run.message}`);
    this.attachAgain(run);
  }

  /** Empty the draft. Returns it as a request from `folder`, with a function that restores it. */
  take(folder: string): { request: RunRequest; giveBack: (to: { isSameChat: boolean }) => void } {
    const { agent, followUp, attachments } = this.state;
    const text = this.textFrom(folder);
    this.picked.clear();
    this.update({ text: '', followUp: null, attachments: [] });
    const continues = followUp && !text.trimStart().startsWith('/');
    const request = {
      text: text.trim(),
      ...(continues ? { follow_up: followUp.run_id } : { agent: agent || null }),
      files: attachments.flatMap(item => ('file' in item ? item.file : [])),
      attachments: attachments.flatMap(item => ('upload' in item ? item.upload : [])),
      context: attachments.filter((item): item is Snippet => 'text' in item)
    };
    const giveBack = ({ isSameChat }: { isSameChat: boolean }) =>
      this.update({
        text: text + this.state.text,
        followUp: isSameChat ? followUp : this.state.followUp,
        attachments: [...attachments, ...this.state.attachments]
      });
    return { request, giveBack };
  }

  private attachAgain(run: Result): void {
    run.context.forEach(this.attach);
    for (const name of run.attachments) {
      const label = PathExt.basename(name);
      // A file whose path is in the text is found again from the text, which may now be changed.
      const paths = [name, PathExt.relative(`/${run.folder}`, `/${name}`)];
      if (!paths.some(path => run.message.includes(path)) && !label.includes('.variable.')) {
        this.attach({ label, upload: /^(\/|\w:)/.test(name) ? name : `${run.workspace}/${name}` });
      }
    }
  }

  /** Return the text with each picked file's path rewritten to be valid from `folder`. */
  private textFrom(folder: string): string {
    return this.state.text.replace(/"[^"\n]*"|[^\s"@=]*[^\s"@=.,;:!?]/g, word => {
      const name = word.replace(/^"|"$/g, '');
      const origin = this.picked.get(name) ?? folder;
      return origin === folder
        ? word
        : quoted(PathExt.relative(`/${folder}`, `/${PathExt.join(origin, name)}`));
    });
  }
}
