import React, { memo, useState } from 'react';

import type { CellView } from '../api/types';
import { Code } from './Markdown';
import { Output } from './Output';
import { StatusIcon } from './Status';

export function Cells({ cells }: { cells: CellView[] }): JSX.Element {
  return (
    <ol className="orion-Cells">
      {cells.map(cell => (
        <Cell key={cell.id} cell={cell} />
      ))}
    </ol>
  );
}

const Cell = memo(function Cell({ cell }: { cell: CellView }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <li>
      <button className="orion-Row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <StatusIcon state={cell.state} />
        <span className="orion-Row-text">{cell.label}</span>
        {cell.author === 'model' && <span className="orion-Tag">by the model</span>}
      </button>
      {isOpen && <CellBody cell={cell} />}
    </li>
  );
});

export function CellBody({ cell }: { cell: CellView }): JSX.Element {
  return (
    <div className="orion-Cell">
      <Code source={cell.source} language={cell.language} />
      {cell.outputs.map((output, index) => (
        <Output key={index} output={output} />
      ))}
    </div>
  );
}
