import { ILabShell, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, InputDialog, showErrorMessage } from '@jupyterlab/apputils';
import { ILauncher } from '@jupyterlab/launcher';
import { INotebookTracker } from '@jupyterlab/notebook';
import { treeViewIcon } from '@jupyterlab/ui-components';
import { Widget } from '@lumino/widgets';
import React from 'react';

import type { Naming } from '../api/client';
import { AgentsView } from '../components/agents/AgentsView';
import { orionIcon } from '../components/icons';
import { SaveDialog } from '../components/SaveDialog';
import type { Services } from '../components/services';
import { messageOf } from '../state/observable';
import { commandId, IOrion, OrionWidget } from './shared';

class AgentsWidget extends OrionWidget {
  constructor(services: Services) {
    super(services, <AgentsView />, 'orion-Agents');
    this.id = 'jupyter-orion-agents';
    this.node.tabIndex = -1;
    Object.assign(this.title, { label: 'Agents', icon: treeViewIcon, closable: true });
  }

  protected onActivateRequest(): void {
    this.node.focus();
    void this.services.chat.shown();
  }
}

type Saved = { cells: object[] };

const withoutOutputs = (notebook: Saved): Saved => ({
  ...notebook,
  cells: notebook.cells.map(cell => ({ ...cell, outputs: undefined }))
});

export const authoringPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-orion:authoring',
  description: 'The Agents view, and new agents.',
  autoStart: true,
  requires: [IOrion],
  optional: [ILabShell, ILauncher, ICommandPalette, INotebookTracker],
  activate: (
    app,
    services: Services,
    labShell: ILabShell | null,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
    notebooks: INotebookTracker | null
  ) => {
    const { chat, documents } = services;
    let view: AgentsWidget | undefined;
    app.commands.addCommand(commandId('agents'), {
      label: 'Show Agents',
      execute: () => {
        view ??= new AgentsWidget(services);
        if (!view.isAttached) {
          // Jupyter Notebook's main area holds one document and nothing else.
          app.shell.add(view, labShell ? 'main' : 'left');
        }
        app.shell.activateById(view.id);
        view.activate();
      }
    });

    const create = async (folder: string) => {
      const { value } = await InputDialog.getText({
        title: 'New sub-agent',
        label: 'Name',
        placeholder: 'churn-report',
        okLabel: 'Create'
      });
      if (value) {
        const { workspace, path } = await chat.client.createAgent(folder, value, false);
        chat.refreshListing();
        await documents.open(workspace, path);
      }
    };
    app.commands.addCommand(commandId('new-agent'), {
      label: 'New sub-agent',
      caption: 'Create an agent notebook in this workspace',
      icon: orionIcon,
      execute: ({ cwd }) =>
        create(typeof cwd === 'string' ? cwd : chat.state.folder).catch(error =>
          showErrorMessage('New sub-agent', messageOf(error))
        )
    });
    app.commands.addCommand(commandId('save-as-agent'), {
      label: 'Save as sub-agent…',
      isEnabled: ({ run }) => Boolean(run ?? notebooks?.currentWidget),
      execute: ({ run }) => {
        const context = notebooks?.currentWidget?.context;
        const save = (naming: Naming) =>
          typeof run === 'string'
            ? chat.client.saveRun(run, naming)
            : chat.client.saveNotebook(
                context!.path,
                withoutOutputs(context!.model.toJSON() as Saved),
                naming
              );
        const host: Widget = new OrionWidget(
          services,
          <SaveDialog
            runId={run as string | undefined}
            save={save}
            onClose={() => host.dispose()}
          />,
          'orion-Overlay'
        );
        Widget.attach(host, document.body);
      }
    });
    palette?.addItem({ command: commandId('save-as-agent'), category: 'Orion' });
    launcher?.add({ command: commandId('new-agent'), category: 'Other', rank: 5 });
    palette?.addItem({ command: commandId('new-agent'), category: 'Orion' });
    palette?.addItem({ command: commandId('agents'), category: 'Orion' });
  }
};
