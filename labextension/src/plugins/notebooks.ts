import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { type Cell, CodeCell } from '@jupyterlab/cells';
import { INotebookTracker, NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';

import { baseName } from '../components/format';
import { orionIcon } from '../components/icons';
import type { Services } from '../components/services';
import { commandId, IOrion } from './shared';

const COLOUR_CODES = /\x1b\[[\d;]*m/g;

function outputsOf(cell: Cell): { text: string; hasError: boolean } {
  const outputs = cell instanceof CodeCell ? cell.model.outputs.toJSON() : [];
  const texts = outputs.map(output => {
    const data = output.data as Record<string, unknown> | undefined;
    const lines = (output.traceback ?? output.text ?? data?.['text/plain'] ?? '') as
      string | string[];
    return [lines].flat().join(output.traceback ? '\n' : '');
  });
  return {
    text: texts.join('\n').replace(COLOUR_CODES, ''),
    hasError: outputs.some(({ output_type }) => output_type === 'error')
  };
}

export const notebooksPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-orion:notebooks',
  description: 'Passes notebooks, cells and errors to the chat, and code back.',
  autoStart: true,
  requires: [IOrion, INotebookTracker],
  activate: (
    { commands, serviceManager, shell },
    { chat, run }: Services,
    tracker: INotebookTracker
  ) => {
    const { draft } = chat;
    const current = (): NotebookPanel => {
      if (!tracker.currentWidget) {
        throw new Error('Open a notebook first.');
      }
      return tracker.currentWidget;
    };
    const whereIs = (cell: Cell) =>
      `${current().content.widgets.indexOf(cell) + 1} of ${baseName(current().context.path)}`;
    const selection = () => {
      const editor = tracker.activeCell?.editor;
      const ends = editor
        ? [editor.getSelection().start, editor.getSelection().end].map(end =>
            editor.getOffsetAt(end)
          )
        : [0, 0];
      return (
        editor?.model.sharedModel.getSource().slice(Math.min(...ends), Math.max(...ends)) ?? ''
      );
    };
    const attachCell = (cell: Cell) => {
      const { text, hasError } = outputsOf(cell);
      const output = text.trim() && `\n\n# ${hasError ? 'Its error' : 'Its output'}:\n${text}`;
      draft.attach({
        label: `Cell ${whereIs(cell)}`,
        text: cell.model.sharedModel.getSource() + output
      });
    };
    const askAbout = (cell: Cell) => {
      attachCell(cell);
      draft.setText(
        draft.state.text ||
          (outputsOf(cell).hasError ? 'Why does this fail, and how do I fix it?' : '')
      );
      run('show');
    };

    commands.addCommand(commandId('attach-notebook'), {
      isEnabled: () => tracker.currentWidget !== null,
      execute: () => {
        const { path, model } = current().context;
        // The agent should get what the user sees, saved or not.
        if (model.dirty || serviceManager.contents.driveName(path)) {
          chat.upload(new File([JSON.stringify(model.toJSON())], baseName(path)));
        } else {
          draft.attach({ label: baseName(path), file: path });
        }
      }
    });
    commands.addCommand(commandId('attach-cell'), {
      isEnabled: () => tracker.activeCell !== null,
      execute: () => attachCell(tracker.activeCell!)
    });
    commands.addCommand(commandId('attach-selection'), {
      isEnabled: () => selection() !== '',
      execute: () =>
        draft.attach({
          label: `Selection in cell ${whereIs(tracker.activeCell!)}`,
          text: selection()
        })
    });
    commands.addCommand(commandId('ask-about-cell'), {
      label: 'Ask Orion',
      caption: 'Ask Orion',
      icon: orionIcon,
      isEnabled: () => tracker.activeCell !== null,
      execute: () => askAbout(tracker.activeCell!)
    });
    commands.addCommand(commandId('insert-code'), {
      execute: ({ code }) => {
        const { content, id } = current();
        shell.activateById(id);
        const index = content.activeCellIndex + 1;
        content.model!.sharedModel.insertCell(index, { cell_type: 'code', source: code as string });
        content.activeCellIndex = index;
        void content.scrollToItem(index);
      }
    });

    // The button is attached to the error's output, so clearing the output removes it too.
    NotebookActions.executed.connect((_, { cell }) => {
      const output =
        cell instanceof CodeCell && outputsOf(cell).hasError && cell.outputArea.widgets.at(-1);
      if (output) {
        const button = Object.assign(document.createElement('button'), {
          className: 'orion-AskButton',
          textContent: 'Ask Orion about this error',
          onclick: () => askAbout(cell)
        });
        output.node.prepend(button);
      }
    });
  }
};
