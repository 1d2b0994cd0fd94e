import React, { useEffect, useRef } from 'react';

import { useObserved, useServices } from './services';
import { TurnView } from './TurnView';

const NEAR_THE_END = 40;

/**
 * Follows new content until the user scrolls away. It never follows past the start of the last turn,
 * so that a long answer is read from its top, unless that turn is waiting for the user.
 */
export function Conversation(): JSX.Element {
  const { chat } = useServices();
  const turns = useObserved(chat, state => state.turns);
  const hasEarlier = useObserved(chat, state => state.hasEarlier);
  const latest = turns.at(-1);
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const view = scroller.current!;
    let placedAt: number | null = null;
    const follow = () => {
      const end = view.scrollHeight - view.clientHeight;
      const hasLeft =
        placedAt !== null && Math.abs(view.scrollTop - Math.min(placedAt, end)) > NEAR_THE_END;
      const lastTurn = view.querySelector<HTMLElement>('.orion-Message:nth-last-child(2)');
      const isAsking = view.querySelector('.orion-Reply:last-child .orion-Question');
      if (lastTurn && view.clientHeight && !hasLeft) {
        view.scrollTop = isAsking ? end : Math.min(end, lastTurn.offsetTop - 8);
        placedAt = view.scrollTop;
      }
    };
    const observer = new ResizeObserver(follow);
    observer.observe(content.current!);
    observer.observe(view);
    return () => observer.disconnect();
  }, [latest]);

  return (
    <div
      className="orion-Conversation"
      ref={scroller}
      role="log"
      aria-label="Conversation"
      tabIndex={0}
    >
      <div ref={content}>
        {hasEarlier && (
          <button className="orion-Button orion-Earlier" onClick={chat.showEarlier}>
            Show earlier messages
          </button>
        )}
        {turns.map(turn => (
          <TurnView key={turn.state.run.run_id} turn={turn} />
        ))}
      </div>
    </div>
  );
}
