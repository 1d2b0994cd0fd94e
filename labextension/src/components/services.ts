import type { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { createContext, useContext, useEffect, useState, useSyncExternalStore } from 'react';

import type { Result } from '../api/types';
import type { AgentSettings } from '../state/agentSettings';
import type { ChatModel } from '../state/chat';
import type { Entry } from '../state/completions';
import { messageOf, type Observable } from '../state/observable';

/** Definitions and run notebooks, which lie in folders that Jupyter's own drive hides. */
export interface AgentDocuments {
  open(workspace: string, path: string): Promise<void>;
  changeSettings(workspace: string, path: string, changes: AgentSettings): Promise<void>;
  /** Call `write` to change a definition on the server, then show that in its open document. */
  rewrite(workspace: string, path: string, write: () => Promise<unknown>): Promise<void>;
  /** Rename an agent. The server also updates the agents that delegate to it. */
  rename(workspace: string, path: string, name: string): Promise<void>;
  remove(workspace: string, path: string): Promise<void>;
}

/** The user's own notebooks and files, which a run may have changed. `folder` is its workspace in the file browser. */
export interface UserNotebooks {
  reveal(run: Result, folder: string, path: string): void;
  /** Returns a remark if some cells had to be left as they are. */
  undo(run: Result, folder: string): Promise<string | null>;
}

/** What the components need from JupyterLab. */
export interface Services {
  chat: ChatModel;
  /** Renders outputs and Markdown, with a sanitizer that lets nothing run or load. */
  rendermime: IRenderMimeRegistry;
  documents: AgentDocuments;
  userNotebooks: UserNotebooks;
  listFolder: (path: string) => Promise<Entry[]>;
  listVariables: () => Promise<Record<string, string>>;
  can: (command: Command) => boolean;
  run: (command: Command, args?: Record<string, string>) => void;
}

export type Command =
  | 'show'
  | 'move'
  | 'agents'
  | 'new-agent'
  | 'save-as-agent'
  | 'insert-code'
  | 'replace-code'
  | 'attach-notebook'
  | 'attach-cell'
  | 'attach-selection';

export const ServicesContext = createContext<Services | null>(null);

export const useServices = (): Services => useContext(ServicesContext)!;

export function useObserved<State, Part>(
  source: Observable<State>,
  select: (state: State) => Part
): Part {
  return useSyncExternalStore(source.subscribe, () => select(source.state));
}

export function useOpenNotebook(): (workspace: string, path: string) => void {
  const { documents, chat } = useServices();
  return (workspace, path) => void documents.open(workspace, path).catch(chat.report);
}

/** The result of `load`, which should be memoized. The last value stays while the next one loads. */
export function useLoaded<T>(
  load: (() => Promise<T>) | null,
  delay = 0
): { value?: T; error?: string; isStale: boolean } {
  const [loaded, setLoaded] = useState<{ from?: unknown; value?: T; error?: string }>({});
  useEffect(() => {
    let isCurrent = true;
    const start = () =>
      load?.().then(
        value => isCurrent && setLoaded({ from: load, value }),
        error => isCurrent && setLoaded({ from: load, error: messageOf(error) })
      );
    const timer = setTimeout(() => void start(), delay);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [load, delay]);
  return { ...loaded, isStale: loaded.from !== load };
}
