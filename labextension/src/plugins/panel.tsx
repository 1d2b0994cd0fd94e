import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { ReactWidget } from '@jupyterlab/ui-components';
import React from 'react';

import { Client } from '../api/client';
import { orionIcon } from '../components/icons';
import { inertRegistry } from '../components/inert';
import { Panel } from '../components/Panel';
import { type Services, ServicesContext } from '../components/services';
import { ChatModel, type Memory } from '../state/chat';
import { IAgentDocuments } from './documents';

const ID = 'jupyter-orion-panel';
const SHOW = 'jupyter-orion:show';

class PanelWidget extends ReactWidget {
  private readonly services: Services;

  constructor(services: Omit<Services, 'focusComposer'>) {
    super();
    this.services = {
      ...services,
      focusComposer: () => this.node.querySelector('textarea')?.focus()
    };
    this.id = ID;
    this.title.icon = orionIcon;
    this.title.caption = 'Orion: agents that are notebooks';
    this.addClass('orion-Panel');
  }

  protected render(): JSX.Element {
    return (
      <ServicesContext.Provider value={this.services}>
        <Panel />
      </ServicesContext.Provider>
    );
  }

  protected onAfterShow(): void {
    this.services.chat.shown();
  }

  protected onActivateRequest(): void {
    this.services.focusComposer();
  }
}

function browserMemory(): Memory {
  const key = `jupyter-orion:chat:${PageConfig.getBaseUrl()}:${PageConfig.getOption('serverRoot')}`;
  return { read: () => localStorage.getItem(key), write: id => localStorage.setItem(key, id) };
}

export const panelPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-orion:panel',
  description: 'The Orion chat panel.',
  autoStart: true,
  requires: [IRenderMimeRegistry, IAgentDocuments],
  optional: [IDefaultFileBrowser, ILayoutRestorer, ICommandPalette],
  activate: (
    app,
    rendermime: IRenderMimeRegistry,
    documents: IAgentDocuments,
    browser: IDefaultFileBrowser | null,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null
  ) => {
    const chat = new ChatModel(new Client(app.serviceManager.serverSettings), browserMemory());
    const panel = new PanelWidget({
      chat,
      rendermime: inertRegistry(rendermime),
      openNotebook: (workspace, path) => void documents.open(workspace, path).catch(chat.report)
    });
    app.shell.add(panel, 'right', { rank: 50 });
    restorer?.add(panel, ID);

    const { contents } = app.serviceManager;
    browser?.model.pathChanged.connect(({ path }) =>
      chat.setFolder(contents.driveName(path) ? '' : path)
    );

    app.commands.addCommand(SHOW, {
      label: 'Show Orion',
      describedBy: { args: { type: 'object', properties: {} } },
      execute: () => app.shell.activateById(ID)
    });
    palette?.addItem({ command: SHOW, category: 'Orion' });
    if (new URLSearchParams(location.search).has('orion')) {
      void app.restored.then(() => app.commands.execute(SHOW));
    }
  }
};
