import type { RunRequest } from '../api/types';
import type { Observable } from './observable';

export interface NotebookState {
  /** The path that the parent agent is told, from the server's root. */
  path: string | null;
  /** The name of its kernel, once that has started. */
  kernel: string | null;
}

/** The notebook that the user is working in. */
export interface ActiveNotebook extends Observable<NotebookState> {
  readonly kernelId: string | undefined;
  /** Stop sending it with messages, until the user next turns to a notebook. */
  leaveOut: () => void;
  /** The notebook as it goes with a message. */
  asSent(): RunRequest['notebook'];
}
