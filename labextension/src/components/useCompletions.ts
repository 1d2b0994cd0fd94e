import { PathExt } from '@jupyterlab/coreutils';
import { useCallback, useEffect } from 'react';

import {
  commandCompletions,
  type Completion,
  openWord,
  wordCompletions
} from '../state/completions';
import { useLoaded, useObserved, useServices } from './services';

const MOST_OPTIONS = 100;

export function useCompletions(text: string): Completion[] {
  const { chat, listFolder, listVariables } = useServices();
  const listing = useObserved(chat, state => state.listing);
  const base = useObserved(chat, state => state.folder);
  const isCommand = text.startsWith('/');
  useEffect(() => {
    if (isCommand) {
      chat.refreshListing();
    }
  }, [chat, isCommand]);

  const word = openWord(listing, text);
  const folder = word && PathExt.join(base, word.folder);
  const entries = useLoaded(
    useCallback(async () => (folder === null ? [] : listFolder(folder)), [folder, listFolder])
  );
  const variables = useLoaded(word?.isMention ? listVariables : null);
  const found = word
    ? wordCompletions(word, (!entries.isStale && entries.value) || [], variables.value ?? {})
    : commandCompletions(listing, text);
  return found.slice(0, MOST_OPTIONS);
}
