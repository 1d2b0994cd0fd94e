import React from 'react';

const COLOURS = ['#1565c0', '#00796b', '#6a4fb3', '#ad3b6e', '#b45309', '#2e7d32', '#455a64'];

/** Shows an agent's emoji, or its initials on a colour that is derived from its name. */
export function AgentIcon({ name, icon }: { name: string; icon: string }): JSX.Element {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0);
  const background = /^[\p{L}\p{N}]+$/u.test(icon) ? COLOURS[hash % COLOURS.length] : undefined;
  return (
    <span
      className="orion-AgentIcon"
      data-initials={Boolean(background)}
      style={{ background }}
      aria-hidden
    >
      {icon}
    </span>
  );
}
