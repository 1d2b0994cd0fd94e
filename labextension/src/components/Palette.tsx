import { editIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useRef } from 'react';

import type { Completion } from '../state/completions';

export const PALETTE_ID = 'orion-palette';
export const optionId = (index: number): string => `${PALETTE_ID}-${index}`;

interface Props {
  options: Completion[];
  active: number;
  onChoose: (option: Completion) => void;
  onEdit: (path: string) => void;
}

export function Palette({ options, active, onChoose, onEdit }: Props): JSX.Element {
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
      aria-label="Completions"
      ref={list}
      onMouseDown={event => event.preventDefault()}
    >
      {options.map((option, index) => (
        <li
          key={option.text}
          id={optionId(index)}
          role="option"
          aria-selected={index === active}
          data-tag={option.tag}
          title={option.description}
          onClick={() => onChoose(option)}
        >
          <div>
            <strong>{option.label}</strong>
            {option.tag && <span className="orion-Tag">{option.tag}</span>}
            {option.path && (
              <span className="orion-Edit" title="Open its notebook" onClick={edit(option.path)}>
                <editIcon.react tag="span" />
              </span>
            )}
          </div>
          {option.description && <p className="orion-Clamped">{option.description}</p>}
        </li>
      ))}
    </ul>
  );
}
