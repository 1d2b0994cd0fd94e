import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { IStateDB } from '@jupyterlab/statedb';
import type { Drag } from '@lumino/dragdrop';
import React from 'react';

import { baseName } from '../components/format';
import { orionIcon } from '../components/icons';
import { Panel } from '../components/Panel';
import type { Services } from '../components/services';
import { keepFocusIn } from './keepFocus';
import { commandId, IOrion, OrionWidget } from './shared';
import { widenOnce } from './sidebarWidth';

const ID = 'jupyter-orion-panel';
const HOLD_FOCUS_MS = 200;
const FILE_BROWSER_PATHS = 'application/x-jupyter-icontents';

class PanelWidget extends OrionWidget {
  onClose = (): void => undefined;
  onShown = (): void => undefined;

  constructor(
    services: Services,
    private readonly browser: IDefaultFileBrowser | null
  ) {
    super(services, <Panel />, 'orion-Panel');
    this.id = ID;
    this.title.icon = orionIcon;
    this.title.caption = 'Orion: agents that are notebooks';
    keepFocusIn(this.node);
    for (const type of ['lm-dragenter', 'lm-dragover', 'lm-drop']) {
      this.node.addEventListener(type, event => this.onFileBrowserDrag(event as Drag.Event));
    }
    for (const type of ['dragover', 'drop'] as const) {
      this.node.addEventListener(type, event => this.onDesktopDrag(event));
    }
  }

  protected onAfterShow(): void {
    this.onShown();
    void this.services.chat.shown();
  }

  protected onActivateRequest(): void {
    void this.services.chat.shown();
    const focus = () => this.node.querySelector('textarea')?.focus();
    void this.renderPromise?.then(focus);

    // The command palette refocuses the notebook as it closes, where typed letters would run
    // commands. So hold the focus for a moment.
    const clicked = new AbortController();
    const signal = AbortSignal.any([clicked.signal, AbortSignal.timeout(HOLD_FOCUS_MS)]);
    const keepFocus = ({ target }: FocusEvent) =>
      (target as Element).closest('.jp-MainAreaWidget') && focus();
    document.addEventListener('pointerdown', () => clicked.abort(), { signal, capture: true });
    document.addEventListener('focusin', keepFocus, { signal });
  }

  protected onCloseRequest(): void {
    this.onClose();
  }

  private onFileBrowserDrag(event: Drag.Event): void {
    if (event.mimeData.hasData(FILE_BROWSER_PATHS)) {
      event.preventDefault();
      event.stopPropagation();
      event.dropAction = event.proposedAction;
      const files =
        event.type === 'lm-drop' ? (event.mimeData.getData(FILE_BROWSER_PATHS) as string[]) : [];
      const listed = [...(this.browser?.model.items() ?? [])];
      for (const file of files) {
        if (listed.some(({ path, type }) => path === file && type === 'directory')) {
          this.refuseFolder(baseName(file));
        } else {
          this.services.chat.draft.attach({ label: baseName(file), file });
        }
      }
    }
  }

  private onDesktopDrag(event: DragEvent): void {
    if (event.dataTransfer?.types.includes('Files')) {
      event.preventDefault();
      for (const item of event.type === 'drop' ? event.dataTransfer.items : []) {
        const file = item.getAsFile();
        if (file && item.webkitGetAsEntry()?.isDirectory) {
          this.refuseFolder(file.name);
        } else if (file) {
          this.services.chat.upload(file);
        }
      }
    }
  }

  private refuseFolder(name: string): void {
    this.services.chat.report(
      `${name} is a folder. Attach the files in it, or name it in your message.`
    );
  }
}

export const panelPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-orion:panel',
  description: 'The Orion chat panel.',
  autoStart: true,
  requires: [IOrion],
  optional: [ILabShell, ILayoutRestorer, ICommandPalette, IDefaultFileBrowser, IStateDB],
  activate: (
    app,
    services: Services,
    labShell: ILabShell | null,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    browser: IDefaultFileBrowser | null,
    state: IStateDB | null
  ) => {
    const panel = new PanelWidget(services, browser);
    const place = (area: 'main' | 'right') => {
      panel.parent = null;
      panel.title.label = area === 'main' ? 'Orion' : '';
      panel.title.closable = area === 'main';
      app.shell.add(panel, area, { rank: 50 });
    };
    place('right');
    panel.onClose = () => place('right');
    panel.onShown = () => {
      if (state && !panel.title.closable) {
        void app.restored.then(() => widenOnce(panel, state));
      }
    };
    restorer?.add(panel, ID);

    const show = () => {
      services.chat.showChats(false);
      app.shell.activateById(ID);
      panel.activate();
    };
    app.commands.addCommand(commandId('show'), { label: 'Show Orion', execute: show });
    app.commands.addCommand(commandId('move'), {
      label: 'Move Orion Between the Sidebar and the Main Area',
      isEnabled: () => labShell !== null,
      execute: () => {
        place(panel.title.closable ? 'right' : 'main');
        show();
      }
    });
    palette?.addItem({ command: commandId('show'), category: 'Orion' });
    palette?.addItem({ command: commandId('move'), category: 'Orion' });

    const linked =
      new URLSearchParams(location.search).get('orion') ??
      (PageConfig.getOption('orionOpensAtStart') ? '' : null);
    const follow = async (agent: string) => {
      await app.restored;
      if (agent) {
        place(labShell ? 'main' : 'right');
        await services.chat.shown();
        services.chat.startNew();
        services.chat.draft.setAgent(agent);
      }
      show();
    };
    if (linked !== null) {
      void follow(linked);
    }
  }
};
