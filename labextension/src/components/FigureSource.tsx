import React, { useEffect, useMemo, useRef } from 'react';

import type { Excerpt, Figure } from '../api/types';
import { tree, type Turn } from '../state/turn';
import { CellBody } from './Cells';
import type { Highlighted } from './citations';
import { Modal } from './controls';
import { Markdown } from './Markdown';
import { useObserved, useOpenNotebook, useServices } from './services';

/** Shows the place that a figure of `turn` comes from, which may be in an earlier turn. */
export function FigureSource({
  turn,
  figure,
  onClose
}: {
  turn: Turn;
  figure: Figure;
  onClose: () => void;
}): JSX.Element {
  const { turns } = useServices().chat.state;
  const origin = figure.origin!;
  const ownRun = ({ state }: Turn) => tree(state.run).find(run => run.run_id === origin.run_id);
  const owner = [turn, ...turns].find(ownRun) ?? turn;
  useEffect(() => owner.follow(), [owner]);
  const { cells } = useObserved(owner, state => state);
  const run = ownRun(owner);
  const cell = run && cells[run.run_id]?.find(cell => cell?.id === origin.cell);
  const openNotebook = useOpenNotebook();
  const title = `Where ${figure.text} comes from`;

  return (
    <Modal label={title} onClose={onClose}>
      <h2>{title}</h2>
      {origin.excerpt && <Place excerpt={origin.excerpt} />}
      {run && (
        <p className="orion-Quiet">
          Printed by /{run.agent}
          {owner !== turn && ' in an earlier turn'}
          {cell ? ', in this cell:' : '.'}
        </p>
      )}
      {cell && <CellBody cell={cell} />}
      <div className="orion-Buttons">
        {run?.notebook && (
          <button
            className="orion-Button"
            onClick={() => {
              onClose();
              openNotebook(run.workspace, run.notebook!);
            }}
          >
            Open notebook
          </button>
        )}
        <button className="orion-Button orion-mod-primary" onClick={onClose}>
          Close
        </button>
      </div>
    </Modal>
  );
}

function Place({ excerpt }: { excerpt: Excerpt }): JSX.Element {
  const { before, number, after } = excerpt;
  const mark = useRef<HTMLElement>(null);
  const figures = useMemo(
    (): Highlighted[] => [
      { text: number, start: [...before].length, origin: null, isHighlighted: true }
    ],
    [before, number]
  );
  // The dialog has no layout until it has opened.
  useEffect(() => {
    requestAnimationFrame(() =>
      mark.current?.scrollIntoView({ block: 'nearest', inline: 'nearest' })
    );
  }, []);
  return (
    <div className="orion-Excerpt">
      {excerpt.is_markdown ? (
        <Markdown text={before + number + after} figures={figures} />
      ) : (
        <pre tabIndex={0}>
          {before}
          <mark ref={mark}>{number}</mark>
          {after}
        </pre>
      )}
    </div>
  );
}
