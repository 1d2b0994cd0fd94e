import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import { PageConfig, PathExt } from '@jupyterlab/coreutils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { INotebookTracker } from '@jupyterlab/notebook';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import type { Contents } from '@jupyterlab/services';
import { UUID } from '@lumino/coreutils';

import { Client } from '../api/client';
import type { Result } from '../api/types';
import { inertRegistry } from '../components/sanitizer';
import type { Services } from '../components/services';
import { STATUS_LABELS } from '../components/Status';
import { ChatModel } from '../state/chat';
import { NotebookFollower } from './activeNotebook';
import { agentDocuments, DRIVE } from './documents';
import { answerNotebookRequests } from './notebookRequests';
import { OpenNotebooks } from './openNotebooks';
import { commandId, IOrion } from './shared';

const RESTORE_MILLISECONDS = 10_000;

/** The model's own `restored` resolves too early where the page's address names a folder. */
async function restored(browser: IDefaultFileBrowser | null): Promise<void> {
  const deadline = Date.now() + RESTORE_MILLISECONDS;
  while (browser?.hasClass('jp-mod-restoring') && Date.now() < deadline) {
    await new Promise(resolve => setTimeout(resolve, 50));
  }
}

export const servicesPlugin: JupyterFrontEndPlugin<Services> = {
  id: 'jupyter-orion:services',
  description: 'The chat, and the drive on which agent notebooks open.',
  autoStart: true,
  requires: [IRenderMimeRegistry, IDocumentManager],
  optional: [IDefaultFileBrowser, INotebookTracker],
  provides: IOrion,
  activate: (
    app,
    rendermime: IRenderMimeRegistry,
    manager: IDocumentManager,
    browser: IDefaultFileBrowser | null,
    notebooks: INotebookTracker | null
  ) => {
    const { contents, serverSettings } = app.serviceManager;
    const client = new Client(serverSettings);
    const chatKey = `jupyter-orion:chat:${PageConfig.getBaseUrl()}:${PageConfig.getOption('serverRoot')}`;
    const notebook = new NotebookFollower(notebooks, contents);
    const tabKey = 'jupyter-orion:tab';
    sessionStorage.setItem(tabKey, sessionStorage.getItem(tabKey) ?? UUID.uuid4());
    const tab = `${sessionStorage.getItem(tabKey)}:${UUID.uuid4()}`;

    const notices = new Map<string, string>();
    const onRunStatusChanged = (run: Result) => {
      const isInView =
        chat.state.chat?.id === run.chat_id &&
        document.querySelector('.orion-Panel .orion-Conversation')?.checkVisibility();
      Notification.dismiss(notices.get(run.run_id) ?? 'none');
      if (!isInView || document.hidden) {
        const callback = () => void chat.open(run.chat_id!).then(() => services.run('show'));
        const type = run.status === 'done' ? 'success' : 'warning';
        const options = {
          autoClose: run.status === 'waiting' || document.hidden ? (false as const) : 8000,
          actions: [{ label: 'Show', callback }]
        };
        notices.set(
          run.run_id,
          Notification.emit(`/${run.agent}: ${STATUS_LABELS[run.status]}`, type, options)
        );
      }
    };

    const isDocumentPage = ['notebooks', 'edit'].includes(PageConfig.getOption('notebookPage'));
    const chat: ChatModel = new ChatModel(client, {
      isDocumentPage,
      recall: () => localStorage.getItem(chatKey),
      remember: id => localStorage.setItem(chatKey, id),
      browserRestored: () => restored(isDocumentPage ? null : browser),
      notebook,
      tab,
      onRunStatusChanged
    });
    chat.draft.setText(sessionStorage.getItem(chatKey) ?? '');
    addEventListener('pagehide', () => sessionStorage.setItem(chatKey, chat.draft.state.text));
    if (isDocumentPage) {
      const page = location.pathname.slice(
        new URL(PageConfig.getBaseUrl(), location.href).pathname.length
      );
      const path = decodeURIComponent(page).replace(/^\w+\//, '');
      // On the agents' drive, the workspace is what comes before the `@`.
      const onDrive = new RegExp(`^${DRIVE}:/?(.*?)/?@`).exec(path);
      chat.setBrowserFolder(onDrive?.[1] ?? PathExt.dirname(path));
    } else {
      browser?.model.pathChanged.connect(({ path }) =>
        chat.setBrowserFolder(contents.driveName(path) ? '' : path)
      );
    }
    contents.fileChanged.connect((_, { type, newValue, oldValue }) => {
      if (type === 'rename' && newValue?.type === 'directory') {
        void chat.relocate();
      } else if (/\.agent\.ipynb$/i.test((newValue ?? oldValue)?.path ?? '')) {
        chat.refreshListing();
      }
    });

    const userNotebooks = new OpenNotebooks(manager, notebooks, client, !isDocumentPage);
    answerNotebookRequests(app, client, userNotebooks, tab);

    const services: Services = {
      chat,
      userNotebooks,
      rendermime: inertRegistry(rendermime),
      documents: agentDocuments(app, manager, client),
      listFolder: async path => {
        const entries = (await contents.get(path, { type: 'directory', content: true }))
          .content as Contents.IModel[];
        return entries
          .map(({ name, type }) => ({ name, isFolder: type === 'directory' }))
          .sort((a, b) => a.name.localeCompare(b.name));
      },
      listVariables: async () => (notebook.kernelId ? client.variables(notebook.kernelId) : {}),
      can: command => app.commands.isEnabled(commandId(command)),
      run: (command, args) => void app.commands.execute(commandId(command), args).catch(chat.report)
    };
    return services;
  }
};
