import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import type { INotebookModel } from '@jupyterlab/notebook';
import { Drive } from '@jupyterlab/services';

import type { Client } from '../api/client';
import type { AgentDocuments } from '../components/services';
import { withSettings } from '../state/agentSettings';

export const DRIVE = 'orion';
const WATCH_MS = 1000;

type SavedNotebook = { cells: { source: unknown }[]; metadata: Record<string, unknown> };

const authored = ({ cells }: SavedNotebook): string =>
  JSON.stringify(cells.map(({ source }) => source));

export function agentDocuments(
  app: JupyterFrontEnd,
  manager: IDocumentManager,
  client: Client
): AgentDocuments {
  const { contents, serverSettings } = app.serviceManager;
  contents.addDrive(new Drive({ name: DRIVE, apiEndpoint: 'orion/api/contents', serverSettings }));
  const onDrive = async (workspace: string, path: string) =>
    `${DRIVE}:${await client.locate(workspace, path)}`;
  const find = async (workspace: string, file: string) => {
    const path = await onDrive(workspace, file);
    const content = (await contents.get(path)).content as SavedNotebook;
    const context = manager.findWidget(path, 'Notebook')?.context;
    // A document is dirty as soon as its kernel starts, so that flag does not tell whether the user has edited it.
    const hadEdits =
      context && authored(context.model.toJSON() as SavedNotebook) !== authored(content);
    return { path, content, context, hadEdits };
  };

  const watch = () =>
    void refreshRunNotebooks(app, manager)
      .catch(() => undefined)
      .then(() => setTimeout(watch, WATCH_MS));
  watch();

  return {
    async open(workspace, path) {
      await app.commands.execute('docmanager:open', { path: await onDrive(workspace, path) });
    },

    /** Through the open document where there is one, so that its unsaved edits are neither lost nor saved unasked. */
    async changeSettings(workspace, file, changes) {
      const { path, content, context, hadEdits } = await find(workspace, file);
      if (!context) {
        content.metadata.orion = withSettings(content.metadata.orion, changes);
        await contents.save(path, { type: 'notebook', format: 'json', content });
        return;
      }
      const model = context.model as INotebookModel;
      model.setMetadata('orion', withSettings(model.getMetadata('orion'), changes));
      if (hadEdits) {
        throw new Error(
          'That agent is open with unsaved edits. The change is made there: save it to apply both.'
        );
      }
      await context.save();
    },

    async rewrite(workspace, file, write) {
      const { context, hadEdits } = await find(workspace, file);
      if (hadEdits) {
        throw new Error('That agent is open with unsaved edits. Save it first.');
      }
      await write();
      await context?.revert();
    },

    async remove(workspace, path) {
      await manager.deleteFile(await onDrive(workspace, path));
    }
  };
}

/** A run notebook is read-only while its run writes it, and shows each save until the run ends. */
async function refreshRunNotebooks(app: JupyterFrontEnd, manager: IDocumentManager): Promise<void> {
  for (const widget of app.shell.widgets('main')) {
    const context = manager.contextForWidget(widget);
    const shown = context?.contentsModel;
    if (!shown || !widget.isVisible || !/^orion:(.*\/)?@[\w-]+\/tmp\//.test(context.path)) {
      continue;
    }
    const saved = await app.serviceManager.contents.get(context.path, { content: false });
    const hasChanged =
      saved.last_modified !== shown.last_modified || saved.writable !== shown.writable;
    // Edits that the user could have saved are never thrown away.
    if (hasChanged && !(shown.writable && context.model.dirty)) {
      await context.revert();
    }
  }
}
