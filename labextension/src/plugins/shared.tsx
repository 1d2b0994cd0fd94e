import { ReactWidget } from '@jupyterlab/ui-components';
import { Token } from '@lumino/coreutils';
import React from 'react';

import { type Command, type Services, ServicesContext } from '../components/services';

export const IOrion = new Token<Services>('jupyter-orion:IOrion');

export const commandId = (command: Command | 'ask-about-cell'): string =>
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
