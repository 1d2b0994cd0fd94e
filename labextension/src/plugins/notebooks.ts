import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { type Cell, CodeCell } from '@jupyterlab/cells';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { baseName } from '../components/format';
import { orionIcon } from '../components/icons';
import type { Services } from '../components/services';
import { type NotebookFollower, RUN_RECORD, servedPath } from './activeNotebook';
import { showPendingEdits } from './cellDiff';
import { propose } from './cellEdits';
import { showResults } from './runResults';
import { buttonRow, commandId, IOrion } from './shared';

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
  activate: (app, { chat, run }: Services, tracker: INotebookTracker) => {
    const { commands, serviceManager, shell } = app;
    const { draft } = chat;
    const notebook = chat.notebook as NotebookFollower;
    const current = (): NotebookPanel => {
      if (!notebook.panel) {
        throw new Error("Open a notebook first. A run's own record does not count.");
      }
      return notebook.panel;
    };
    const panelOf = (cell: Cell) => tracker.find(({ content }) => content.widgets.includes(cell))!;
    const whereIs = (cell: Cell) => {
      const { content, context } = panelOf(cell);
      return `${content.widgets.indexOf(cell) + 1} of ${baseName(context.path)}`;
    };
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
    const asSnippet = (cell: Cell) => {
      const { text, hasError } = outputsOf(cell);
      const output = text.trim() && `\n\n# ${hasError ? 'Its error' : 'Its output'}:\n${text}`;
      return { label: `Cell ${whereIs(cell)}`, text: cell.model.sharedModel.getSource() + output };
    };
    const attachCell = (cell: Cell) => draft.attach(asSnippet(cell));
    const turnTo = (cell: Cell) => {
      const panel = panelOf(cell);
      notebook.use(panel);
      panel.content.activeCellIndex = panel.content.widgets.indexOf(cell);
    };
    // A right click in a cell's editor does not make that cell the active one.
    const rightClicked = () => {
      const node = app.contextMenuHitTest(({ classList }) => classList.contains('jp-Cell'));
      const isHit = (cell: Cell) => cell.node === node;
      return tracker
        .find(({ content }) => content.widgets.some(isHit))
        ?.content.widgets.find(isHit);
    };
    const fix = (cell: Cell) => {
      turnTo(cell);
      run('show');
      void chat.askParent({
        text: 'Fix this cell in my notebook. I will run it.',
        context: [asSnippet(cell)]
      });
    };
    const askAbout = (cell: Cell) => {
      turnTo(cell);
      attachCell(cell);
      draft.setText(
        draft.state.text ||
          (outputsOf(cell).hasError ? 'Why does this fail, and how do I fix it?' : '')
      );
      run('show');
      // A chat that has yet to load would bring its picker's choice back.
      void chat.shown().then(() => draft.setAgent(''));
    };

    commands.addCommand(commandId('attach-notebook'), {
      isEnabled: () => notebook.panel !== undefined,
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
      execute: ({ isMenu }) => askAbout((isMenu && rightClicked()) || tracker.activeCell!)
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

    commands.addCommand(commandId('replace-code'), {
      execute: ({ code }) => {
        const { content, id } = current();
        if (content.activeCell?.model.type !== 'code') {
          throw new Error('Select the code cell to replace.');
        }
        shell.activateById(id);
        propose(content.model!, content.activeCell.model, 'replace', code as string);
        void content.scrollToItem(content.activeCellIndex);
      }
    });

    // The buttons are attached to the error's output, so clearing the output removes them too.
    const offerHelp = (panel: NotebookPanel, cell: CodeCell) => {
      const output = cell.outputArea.widgets.at(-1);
      const isOffered = cell.node.querySelector('.orion-ErrorBar');
      if (output && !isOffered && outputsOf(cell).hasError) {
        const canEdit = servedPath(serviceManager.contents, panel) !== null;
        output.node.prepend(
          buttonRow('orion-ErrorBar', {
            ...(canEdit && { 'Fix this': () => fix(cell) }),
            'Ask Orion about this error': () => askAbout(cell)
          })
        );
      }
    };
    const watched = new WeakSet<Cell>();
    const watchCells = (panel: NotebookPanel) => {
      for (const cell of panel.content.widgets.filter(cell => !watched.has(cell))) {
        watched.add(cell);
        showPendingEdits(panel, cell);
        if (cell instanceof CodeCell) {
          const offer = () => void cell.ready.then(() => cell.isDisposed || offerHelp(panel, cell));
          cell.model.outputs.changed.connect((_, { newValues }) => {
            if (newValues.some(({ type }) => type === 'error')) {
              offer();
            }
          }, cell);
          offer();
        }
      }
    };
    tracker.widgetAdded.connect((_, panel) => {
      panel.model!.cells.changed.connect(() => watchCells(panel), panel);
      watchCells(panel);
      if (RUN_RECORD.test(panel.context.path)) {
        void showResults(panel);
      }
    });
  }
};
