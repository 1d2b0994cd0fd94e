import { Notification } from '@jupyterlab/apputils';

import type { Result } from '../api/types';
import { STATUS_LABELS } from '../components/Status';
import type { Notifications } from '../state/liveTurns';

const SHOWN_MS = 8000;

/** Tells the user of runs through JupyterLab's notifications. */
export function runNotifications(
  isOpen: (chatId: string) => boolean,
  reveal: (chatId: string) => void
): Notifications {
  const shown = new Map<string, Result>();
  return {
    show(run) {
      const isInView =
        isOpen(run.chat_id!) &&
        document.querySelector('.orion-Panel .orion-Body')?.checkVisibility();
      if (!isInView || document.hidden) {
        const type = run.status === 'done' ? 'success' : 'warning';
        const notification = Notification.emit(
          `/${run.agent}: ${STATUS_LABELS[run.status]}`,
          type,
          {
            autoClose: run.status === 'waiting' || document.hidden ? false : SHOWN_MS,
            actions: [{ label: 'Show', callback: () => reveal(run.chat_id!) }]
          }
        );
        shown.set(notification, run);
      }
    },

    dismiss(id) {
      for (const [notification, { run_id, chat_id }] of shown) {
        if (id === run_id || id === chat_id) {
          Notification.dismiss(notification);
          shown.delete(notification);
        }
      }
    }
  };
}
