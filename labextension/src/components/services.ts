import type { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { createContext, useContext, useSyncExternalStore } from 'react';

import type { ChatModel } from '../state/chat';
import type { Observable } from '../state/observable';

/** What the components need from JupyterLab. */
export interface Services {
  chat: ChatModel;
  /** Its sanitizer lets nothing run or load. */
  rendermime: IRenderMimeRegistry;
  openNotebook: (workspace: string, path: string) => void;
  focusComposer: () => void;
}

export const ServicesContext = createContext<Services | null>(null);

export const useServices = (): Services => useContext(ServicesContext)!;

export function useObserved<State, Part>(
  source: Observable<State>,
  select: (state: State) => Part
): Part {
  return useSyncExternalStore(source.subscribe, () => select(source.state));
}
