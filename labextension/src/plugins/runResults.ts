import { type Cell, CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';

import { tagsOf } from './cellTags';

const isResult = (cell: Cell): boolean =>
  tagsOf(cell.model).includes('run-summary') ||
  (cell instanceof CodeCell && cell.model.executionCount !== null);

/** Scroll a run's notebook to its latest summary or, if it has none yet, to the last cell that ran. */
export async function showResults(panel: NotebookPanel): Promise<void> {
  await Promise.all([panel.context.ready, panel.revealed]);
  const { content } = panel;
  // Outputs are drawn one by one and push the cell down, so it is held until the user takes over.
  const observer = new ResizeObserver(() => {
    const index = content.isDisposed ? -1 : content.widgets.findLastIndex(isResult);
    if (index >= 0) {
      content.activeCellIndex = index;
      content.scrollToItem(index, 'start').catch(() => undefined); // A later scroll cancels it.
    }
  });
  observer.observe(content.viewportNode);
  for (const type of ['pointerdown', 'keydown', 'wheel']) {
    document.addEventListener(type, () => observer.disconnect(), { once: true, capture: true });
  }
}
