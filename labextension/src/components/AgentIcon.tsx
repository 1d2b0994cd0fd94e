import React from 'react';

/** An agent's emoji, or its initials on a colour that its name always gives. */
export function AgentIcon({ name, icon }: { name: string; icon: string }): JSX.Element {
  const hue = [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 360, 0);
  const background = /^[\p{L}\p{N}]+$/u.test(icon) ? `oklch(0.48 0.11 ${hue})` : undefined;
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
