import type { LabIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useRef } from 'react';

import type { DiffPart } from '../api/types';
import { visible } from './format';

type ButtonProps = React.ButtonHTMLAttributes<HTMLButtonElement>;

/** A click handler that passes over the second click of a double click. */
export const singleClick =
  (act: () => unknown) =>
  ({ detail: clicks }: { detail: number }): void =>
    void (clicks < 2 && act());

export function IconButton({
  icon,
  label,
  ...rest
}: { icon: LabIcon; label: string } & ButtonProps): JSX.Element {
  return (
    <button className="orion-IconButton" aria-label={label} title={label} {...rest}>
      <icon.react tag="span" width="16px" height="16px" />
    </button>
  );
}

export function Alert({ text }: { text?: string | null }): JSX.Element | null {
  return text ? (
    <p className="orion-Remark orion-mod-error" role="alert">
      {text}
    </p>
  ) : null;
}

export function Notices({ texts }: { texts: string[] }): JSX.Element {
  return (
    <>
      {texts.map(text => (
        <p key={text} className="orion-Remark">
          {text}
        </p>
      ))}
    </>
  );
}

export function Modal({
  label,
  onClose,
  ...rest
}: { label: string; onClose: () => void } & React.HTMLAttributes<HTMLElement>): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current!.showModal();
    return () => opener?.focus();
  }, []);
  return (
    <dialog
      className="orion-Modal"
      aria-label={label}
      ref={dialog}
      onClose={onClose}
      data-lm-suppress-shortcuts
      {...rest}
    />
  );
}

const MARKS = { same: 'span', removed: 'del', added: 'ins' } as const;

export function Diff({ parts, of }: { parts: DiffPart[]; of: 'lines' | 'words' }): JSX.Element {
  return (
    <div className="orion-Diff" data-of={of} tabIndex={0}>
      {parts.map(({ change, text }, key) =>
        React.createElement(MARKS[change], { key }, `${visible(text)} `)
      )}
    </div>
  );
}
