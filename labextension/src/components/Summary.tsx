import React, { useMemo, useState } from 'react';

import type { Figure, Result } from '../api/types';
import { isLive, tree, type Turn } from '../state/turn';
import { CellBody } from './Cells';
import { Modal } from './controls';
import { baseName } from './format';
import { Markdown } from './Markdown';
import { isImage, ownFiles } from './RunFiles';
import { useObserved, useOpenNotebook, useServices } from './services';

/** Shows the reply that a model is writing, or the finished summary with each number's source. */
export function Summary({ turn, run }: { turn: Turn; run: Result }): JSX.Element | null {
  const draft = useObserved(turn, state => state.drafts[run.run_id]);
  const [figure, setFigure] = useState<Figure | null>(null);
  const text = isLive(run) ? draft : run.summary;
  const { client, state } = useServices().chat;
  const imageOf = useMemo(() => {
    const earlier = state.turns
      .map(other => other.state.run)
      .filter(other => other.started < run.started);
    const runs = isLive(run) ? [] : [run, ...earlier.toReversed()].flatMap(tree);
    const images = runs.flatMap(owner =>
      ownFiles(owner)
        .filter(isImage)
        .map(path => ({ owner, path }))
    );
    return async (address: string) => {
      // Models write the path in many ways, and rarely the right one.
      const name = /^https?:/.test(address) ? '' : baseName(decodeURI(address));
      const found = images.find(({ path }) => baseName(path) === name);
      return found ? client.fileAsDataUrl(found.owner.run_id, found.path) : null;
    };
  }, [client, run, state.turns]);
  const unsupported = new Set(run.evidence.flatMap(({ text, origin }) => (origin ? [] : text)));
  const show = (cited: Figure) => {
    turn.follow();
    setFigure(cited);
  };

  return text ? (
    <>
      <Markdown
        text={text}
        figures={run.evidence}
        onCited={show}
        imageOf={isLive(run) ? undefined : imageOf}
      />
      {unsupported.size > 0 && (
        <p className="orion-Caveat">No cell printed {[...unsupported].join('; ')}</p>
      )}
      {figure && <Source turn={turn} figure={figure} onClose={() => setFigure(null)} />}
    </>
  ) : null;
}

function Source({
  turn,
  figure,
  onClose
}: {
  turn: Turn;
  figure: Figure;
  onClose: () => void;
}): JSX.Element {
  const { run: root, cells } = useObserved(turn, state => state);
  const openNotebook = useOpenNotebook();
  const run = tree(root).find(({ run_id }) => run_id === figure.origin?.run_id) ?? root;
  const cell = cells[run.run_id]?.find(cell => cell?.id === figure.origin?.cell);
  const title = `Where ${figure.text} comes from`;
  const open = () => {
    onClose();
    openNotebook(run.workspace, run.notebook!);
  };

  return (
    <Modal label={title} onClose={onClose}>
      <h2>{title}</h2>
      {cell ? <CellBody cell={cell} /> : <p>Its cell is in the notebook of /{run.agent}.</p>}
      <div className="orion-Buttons">
        {run.notebook && (
          <button className="orion-Button" onClick={open}>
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
