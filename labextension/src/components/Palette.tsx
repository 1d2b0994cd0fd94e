import { editIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useRef } from 'react';

import type { Command } from '../state/commands';

export const PALETTE_ID = 'orion-palette';
export const optionId = (index: number): string => `${PALETTE_ID}-${index}`;

interface Props {
  commands: Command[];
  active: number;
  onChoose: (command: Command) => void;
  onEdit: (path: string) => void;
}

export function Palette({ commands, active, onChoose, onEdit }: Props): JSX.Element {
  const list = useRef<HTMLUListElement>(null);
  useEffect(() => {
    list.current?.children[active]?.scrollIntoView({ block: 'nearest' });
  }, [active]);
  const edit = (path: string) => (event: React.MouseEvent) => {
    event.stopPropagation();
    onEdit(path);
  };
  return (
    <ul
      className="orion-Palette"
      id={PALETTE_ID}
      role="listbox"
      aria-label="Agents and skills"
      ref={list}
      onMouseDown={event => event.preventDefault()}
    >
      {commands.map((command, index) => (
        <li
          key={command.name}
          id={optionId(index)}
          role="option"
          aria-selected={index === active}
          data-kind={command.kind}
          title={command.description}
          onClick={() => onChoose(command)}
        >
          <div>
            <strong>/{command.name}</strong>
            {command.kind !== 'agent' && <span className="orion-Tag">{command.kind}</span>}
            {command.path && (
              <span className="orion-Edit" title="Open its notebook" onClick={edit(command.path)}>
                <editIcon.react tag="span" />
              </span>
            )}
          </div>
          <p>{command.description}</p>
        </li>
      ))}
    </ul>
  );
}
