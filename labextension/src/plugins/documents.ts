import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { INotebookModel } from '@jupyterlab/notebook';
import { Drive } from '@jupyterlab/services';
import { JSONExt, type ReadonlyPartialJSONValue } from '@lumino/coreutils';

import type { Client } from '../api/client';
import type { AgentDocuments } from '../components/services';
import { asList, settingsIn, withSettings } from '../state/agentSettings';
import { tagsOf } from './cellTags';

export const DRIVE = 'orion';
const WATCH_MS = 1000;

type SavedNotebook = {
  cells: { cell_type: string; source: string | string[]; metadata: { tags?: string[] } }[];
  metadata: Record<string, unknown>;
};

/** Return the parts of a notebook that its author edits: cells, their tags, and the settings. */
const authored = ({ cells, metadata }: SavedNotebook): ReadonlyPartialJSONValue => [
  cells.map(cell => [cell.cell_type, [cell.source].flat().join(''), cell.metadata.tags ?? []]),
  settingsIn(metadata.orion) as ReadonlyPartialJSONValue
];

export function agentDocuments(
  app: JupyterFrontEnd,
  manager: IDocumentManager,
  client: Client
): AgentDocuments {
  const { contents, serverSettings } = app.serviceManager;
  const drive = new Drive({ name: DRIVE, apiEndpoint: 'orion/api/contents', serverSettings });
  drive.getDownloadUrl = path => Promise.resolve(client.downloadUrl(path));
  // jupyter-collaboration has every notebook ask for its provider, which serves only the main drive.
  drive.contentProviderRegistry.getProvider = () => null;
  contents.addDrive(drive);
  // No file browser shows this drive, so a duplicate would seem not to have been made.
  drive.fileChanged.connect((_, { type, newValue }) => {
    if (type === 'new') {
      manager.openOrReveal(`${DRIVE}:${newValue!.path}`);
    }
  });
  const onDrive = async (workspace: string, path: string) =>
    `${DRIVE}:${await client.locate(workspace, path)}`;
  const find = async (workspace: string, file: string) => {
    const path = await onDrive(workspace, file);
    const content = (await contents.get(path)).content as SavedNotebook;
    const context = manager.findWidget(path, 'Notebook')?.context;
    // A document is dirty as soon as its kernel starts, so that flag does not tell whether the user has edited it.
    const hadEdits =
      context &&
      !JSONExt.deepEqual(authored(context.model.toJSON() as SavedNotebook), authored(content));
    return { path, content, context, hadEdits };
  };

  // Renaming an agent rewrites the agents that delegate to it, and some of those may be open.
  contents.fileChanged.connect((_, { type, oldValue, newValue }) => {
    const [from, to] = [oldValue, newValue].map(
      file => /^orion:.*\/(.*)\.agent\.ipynb$/i.exec(file?.path ?? '')?.[1]
    );
    for (const widget of type === 'rename' && from && to ? app.shell.widgets('main') : []) {
      const context = manager.contextForWidget(widget);
      if (context?.path.startsWith(`${DRIVE}:`)) {
        relink(context as DocumentRegistry.IContext<INotebookModel>, from!, to!);
      }
    }
  });

  const watch = () =>
    void refreshRunNotebooks(app, manager)
      .catch(() => undefined)
      .then(() => setTimeout(watch, WATCH_MS));
  watch();

  return {
    async open(workspace, path) {
      await app.commands.execute('docmanager:open', { path: await onDrive(workspace, path) });
    },

    /**
     * Change an agent's settings, through its open document if there is one, so that unsaved edits
     * are neither lost nor saved without asking.
     */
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

    async rename(workspace, file, name) {
      const path = await onDrive(workspace, file);
      await manager.rename(path, path.replace(/[^/]*$/, name.replaceAll('/', ' ')));
    },

    async remove(workspace, path) {
      await manager.deleteFile(await onDrive(workspace, path));
    }
  };
}

/**
 * Update a renamed collaborator or step in an open agent. One with unsaved edits is changed in place, since
 * reloading it would lose them.
 */
function relink(
  context: DocumentRegistry.IContext<INotebookModel>,
  from: string,
  to: string
): void {
  const orion: unknown = context.model.getMetadata('orion');
  const names = asList(settingsIn(orion).collaborators);
  const line = new RegExp(`^([ \\t]*)(\\w+ *= *)?/${RegExp.escape(from)}(?!\\S)`, 'gm');
  const delegating = [...context.model.cells].filter(
    cell => tagsOf(cell).includes('delegate') && cell.sharedModel.getSource().match(line)
  );
  if (!names.includes(from) && !delegating.length) {
    return;
  }
  if (!context.model.dirty) {
    void context.revert();
    return;
  }
  if (names.includes(from)) {
    const collaborators = names.map(name => (name === from ? to : name));
    context.model.setMetadata('orion', withSettings(orion, { collaborators }));
  }
  // The agent's code goes on using the old name for the step's outputs.
  const alias = `${from.replaceAll('-', '_')} = `;
  for (const { sharedModel } of delegating) {
    sharedModel.setSource(
      sharedModel
        .getSource()
        .replace(line, (_, indent: string, own?: string) => `${indent}${own ?? alias}/${to}`)
    );
  }
}

/** Reload open run notebooks as their runs save them. They are read-only until the run ends. */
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
