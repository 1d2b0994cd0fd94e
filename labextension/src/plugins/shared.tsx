import { ReactWidget } from '@jupyterlab/ui-components';
import { Token } from '@lumino/coreutils';
import React from 'react';

import { singleClick } from '../components/controls';
import { type Command, type Services, ServicesContext } from '../components/services';

export const IOrion = new Token<Services>('jupyter-orion:IOrion');

export const commandId = (command: Command | 'ask-about-cell' | 'tag-cell'): string =>
  `jupyter-orion:${command}`;

export class OrionWidget extends ReactWidget {
  constructor(
    protected readonly services: Services,
    private readonly view: JSX.Element,
    className: string
  ) {
    super();
    this.addClass('orion-Root');
    this.addClass(className);
  }

  protected render(): JSX.Element {
    return <ServicesContext.Provider value={this.services}>{this.view}</ServicesContext.Provider>;
  }
}

/** Buttons for a place in a notebook, where there is no React. */
export function buttonRow(className: string, actions: Record<string, () => void>): HTMLElement {
  const row = Object.assign(document.createElement('div'), {
    className: `orion-ButtonRow ${className}`
  });
  for (const [textContent, act] of Object.entries(actions)) {
    const onclick = singleClick(act);
    row.append(Object.assign(document.createElement('button'), { textContent, onclick }));
  }
  // The notebook would select the cell at this press, and shift the button from under the pointer.
  row.onmousedown = event => event.preventDefault();
  row.dataset.lmSuppressShortcuts = '';
  return row;
}
