import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import type { Cell } from '@jupyterlab/cells';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import type { Menu } from '@lumino/widgets';
import React from 'react';

import type { DraftReport } from '../api/types';
import { AgentHeader, type OpenAgent, type OpenAgentState } from '../components/editor/AgentHeader';
import type { Services } from '../components/services';
import { type AgentSettings, settingsIn, withSettings } from '../state/agentSettings';
import { Observable } from '../state/observable';
import { addTagMenu, AGENT_CLASS, TAGS, tagsOf } from './cellTags';
import { DRIVE } from './documents';
import { IOrion, OrionWidget } from './shared';
import { completeSteps, type KnownAgents } from './stepCompletion';

const PARTS = ['Title', 'Description: what routing reads', 'System prompt: what the model reads'];

const stateOf = ({ context }: NotebookPanel): OpenAgentState => ({
  path: context.localPath,
  isReadOnly: context.contentsModel?.writable === false,
  settings: settingsIn(context.model.getMetadata('orion'))
});

class NotebookAgent extends Observable<OpenAgentState> implements OpenAgent {
  private known: KnownAgents = { agent: null, others: [] };
  private readonly completing = new WeakSet<Cell>();

  constructor(
    private readonly panel: NotebookPanel,
    private readonly tagMenu: Menu
  ) {
    super(stateOf(panel));
    const refresh = () => this.update(stateOf(panel));
    panel.context.model.contentChanged.connect(refresh, panel);
    panel.context.model.metadataChanged.connect(refresh, panel);
    panel.context.pathChanged.connect(refresh, panel);
  }

  /**
   * Return the notebook with one empty output in place of each cell's outputs. They may be large,
   * and the check only needs to know that they exist.
   */
  content(): object {
    const { cells, metadata } = this.panel.context.model.sharedModel;
    return {
      metadata,
      cells: cells.map(cell => ({
        cell_type: cell.cell_type,
        source: cell.getSource(),
        metadata: cell.getMetadata(),
        outputs: 'outputs' in cell && (cell.outputs as unknown[]).length ? [{}] : []
      }))
    };
  }

  changeSettings = (changes: AgentSettings): void => {
    const { model } = this.panel.context;
    model.setMetadata('orion', withSettings(model.getMetadata('orion'), changes));
  };

  decorateCells({ header_cells, agent, others }: DraftReport): void {
    this.known = { agent: agent ?? this.known.agent, others };
    this.panel.content.widgets.forEach((cell, index) => {
      const roles = tagsOf(cell.model).flatMap(tag => TAGS[tag] ?? []);
      cell.node.dataset.orionPart = PARTS[header_cells.indexOf(index)] ?? roles.join(' · ');
      if (cell.model.type === 'raw' && !this.completing.has(cell)) {
        this.completing.add(cell);
        void completeSteps(cell, () => this.known);
      }
    });
  }

  openTagMenu(below: Element): void {
    const { left, bottom } = below.getBoundingClientRect();
    this.tagMenu.open(left, bottom);
  }

  setDescription(index: number, text: string): void {
    this.panel.context.model.cells.get(index).sharedModel.setSource(`## Description\n\n${text}`);
  }

  async save(): Promise<void> {
    if (this.panel.context.model.dirty && !this.state.isReadOnly) {
      await this.panel.context.save();
    }
  }
}

export const editorPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-orion:editor',
  description: 'Labels, settings and checks on an open agent notebook.',
  autoStart: true,
  requires: [IOrion, INotebookTracker],
  activate: (app, services: Services, tracker: INotebookTracker) => {
    const tagMenu = addTagMenu(app, tracker);
    const decorate = async (panel: NotebookPanel) => {
      await panel.context.ready;
      if (
        !panel.context.path.startsWith(`${DRIVE}:`) ||
        !/\.agent\.ipynb$/i.test(panel.context.path)
      ) {
        return;
      }
      panel.addClass(AGENT_CLASS);
      // Lumino lays out by minimum sizes, and does not notice when the content grows.
      const observer = new ResizeObserver(([{ target }]) => {
        header.node.style.minHeight = `${Math.min(target.scrollHeight + 1, innerHeight / 2)}px`;
        panel.contentHeader.fit();
      });
      const view = (
        <div ref={node => (node ? observer.observe(node) : observer.disconnect())}>
          <AgentHeader document={new NotebookAgent(panel, tagMenu)} />
        </div>
      );
      const header = new OrionWidget(services, view, 'orion-Editor');
      panel.contentHeader.addWidget(header);
    };
    tracker.widgetAdded.connect((_, panel) => void decorate(panel));
  }
};
