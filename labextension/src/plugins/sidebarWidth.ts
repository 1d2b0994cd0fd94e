import type { IStateDB } from '@jupyterlab/statedb';
import { SplitPanel, type Widget } from '@lumino/widgets';

const KEY = 'jupyter-orion:widened';
const WIDTH = 460;
const LARGEST_SHARE = 0.36;

/** Widen the sidebar that holds `panel`, once for each saved layout. After that its width is the user's. */
export async function widenOnce(panel: Widget, state: IStateDB): Promise<void> {
  if (await state.fetch(KEY)) {
    return;
  }
  await new Promise(requestAnimationFrame); // The sidebar has no size until it has been laid out.
  let sidebar = panel;
  while (sidebar.parent && !(sidebar.parent instanceof SplitPanel)) {
    sidebar = sidebar.parent;
  }
  const split = sidebar.parent;
  if (!split || !panel.isVisible) {
    return;
  }
  const sizes = split.widgets.map(({ node }) => node.offsetWidth);
  const [own, main] = [split.widgets.indexOf(sidebar), sizes.indexOf(Math.max(...sizes))];
  const more = Math.min(WIDTH, LARGEST_SHARE * innerWidth) - sizes[own];
  if (more > 0) {
    sizes[own] += more;
    sizes[main] -= more;
    split.setRelativeSizes(sizes);
  }
  await state.save(KEY, true);
}
