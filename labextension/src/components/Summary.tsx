import React, { useMemo, useState } from 'react';

import type { Figure, Result } from '../api/types';
import { isLive, tree, type Turn } from '../state/turn';
import { FigureSource } from './FigureSource';
import { baseName } from './format';
import { Markdown } from './Markdown';
import { isImage, ownFiles } from './RunFiles';
import { useObserved, useServices } from './services';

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

  return text ? (
    <>
      <Markdown
        text={text}
        figures={run.evidence}
        onCited={setFigure}
        imageOf={isLive(run) ? undefined : imageOf}
      />
      {unsupported.size > 0 && (
        <p className="orion-Caveat">No output bears out {[...unsupported].join('; ')}</p>
      )}
      {figure && <FigureSource turn={turn} figure={figure} onClose={() => setFigure(null)} />}
    </>
  ) : null;
}
