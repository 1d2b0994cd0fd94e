import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { Drive } from '@jupyterlab/services';
import { Token } from '@lumino/coreutils';

import { Client } from '../api/client';

const DRIVE = 'orion';
const WATCH_MS = 1000;

/** Opens definitions and run notebooks, which lie in folders that Jupyter's own drive hides. */
export interface IAgentDocuments {
  open(workspace: string, path: string): Promise<void>;
}

export const IAgentDocuments = new Token<IAgentDocuments>('jupyter-orion:IAgentDocuments');

export const documentsPlugin: JupyterFrontEndPlugin<IAgentDocuments> = {
  id: 'jupyter-orion:documents',
  description: 'Opens notebooks in the agent folders.',
  autoStart: true,
  requires: [IDocumentManager],
  provides: IAgentDocuments,
  activate: (app, documents: IDocumentManager) => {
    const { contents, serverSettings } = app.serviceManager;
    contents.addDrive(
      new Drive({ name: DRIVE, apiEndpoint: 'orion/api/contents', serverSettings })
    );
    const client = new Client(serverSettings);

    /** A run notebook is read-only while its run writes it, and shows each save until the run ends. */
    const refreshRunNotebooks = async () => {
      for (const widget of app.shell.widgets('main')) {
        const context = documents.contextForWidget(widget);
        const shown = context?.contentsModel;
        if (!shown || !widget.isVisible || !/^orion:(.*\/)?@[\w-]+\/tmp\//.test(context.path)) {
          continue;
        }
        const saved = await contents.get(context.path, { content: false });
        const hasChanged =
          saved.last_modified !== shown.last_modified || saved.writable !== shown.writable;
        // Edits that the user could have saved are never thrown away.
        if (hasChanged && !(shown.writable && context.model.dirty)) {
          await context.revert();
        }
      }
    };
    const watch = () =>
      void refreshRunNotebooks()
        .catch(() => undefined)
        .then(() => setTimeout(watch, WATCH_MS));
    watch();

    return {
      async open(workspace, path) {
        documents.openOrReveal(`${DRIVE}:${await client.locate(workspace, path)}`);
      }
    };
  }
};
