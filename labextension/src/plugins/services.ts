import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { PageConfig, PathExt } from '@jupyterlab/coreutils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { INotebookTracker } from '@jupyterlab/notebook';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import type { Contents } from '@jupyterlab/services';
import { UUID } from '@lumino/coreutils';

import { Client } from '../api/client';
import { inertRegistry } from '../components/sanitizer';
import type { Services } from '../components/services';
import { ChatModel } from '../state/chat';
import { sleep } from '../state/observable';
import { NotebookFollower } from './activeNotebook';
import { agentDocuments, DRIVE } from './documents';
import { answerNotebookRequests } from './notebookRequests';
import { runNotifications } from './notifications';
import { OpenNotebooks } from './openNotebooks';
import { commandId, IOrion } from './shared';
import { TabState } from './tabState';

const RESTORE_MILLISECONDS = 10_000;
const CHAT_EVENT = 'urn:jupyter-orion:chat-changed';

/** The model's own `restored` resolves too early where the page's address names a folder. */
async function restored(browser: IDefaultFileBrowser | null): Promise<void> {
  const deadline = Date.now() + RESTORE_MILLISECONDS;
  while (browser?.hasClass('jp-mod-restoring') && Date.now() < deadline) {
    await sleep(50);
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
    const tabState = new TabState(
      `jupyter-orion:chat:${PageConfig.getBaseUrl()}:${PageConfig.getOption('serverRoot')}`
    );
    const notebook = new NotebookFollower(notebooks, contents);
    const tabKey = 'jupyter-orion:tab';
    sessionStorage.setItem(tabKey, sessionStorage.getItem(tabKey) ?? UUID.uuid4());
    const tab = `${sessionStorage.getItem(tabKey)}:${UUID.uuid4()}`;

    const isDocumentPage = ['notebooks', 'edit'].includes(PageConfig.getOption('notebookPage'));
    const chat: ChatModel = new ChatModel(client, {
      isDocumentPage,
      recall: tabState.recall,
      remember: tabState.remember,
      browserRestored: () => restored(isDocumentPage ? null : browser),
      notebook,
      tab,
      isPageVisible: () => !document.hidden,
      notifications: runNotifications(
        id => chat.state.chat?.id === id,
        id => void chat.open(id).then(() => services.run('show'))
      )
    });
    app.serviceManager.events.stream.connect((_, event) => {
      if (event.schema_id === CHAT_EVENT && event.is_deleted) {
        chat.forget(event.chat_id as string);
      } else if (event.schema_id === CHAT_EVENT && event.tab !== tab) {
        void chat.catchUp();
      }
    });
    // Events are lost while a laptop sleeps, and the CLI sends none.
    addEventListener('focus', () => void chat.catchUp());
    tabState.keep(chat);
    if (tabState.hadLiveRuns) {
      void app.restored.then(() => chat.shown()); // They notify even if the panel stays closed.
    }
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
