import { Chunk, diff } from '@codemirror/merge';
import { ChangeSet, Text } from '@codemirror/state';

/** The smallest replacements that turn one text into another, in order. */
export const changesBetween = (from: string, to: string) =>
  diff(from, to).map(({ fromA, toA, fromB, toB }) => ({
    from: fromA,
    to: toA,
    insert: to.slice(fromB, toB)
  }));

/**
 * Take an edit from `before` to `after` out of `current`, and keep all that the user has typed since.
 * Where they typed inside the edit's own lines, their lines stay, below the ones that come back,
 * and the result is not `isClean`.
 */
export function reverted(
  before: string,
  after: string,
  current: string
): { text: string; isClean: boolean } {
  if (current === after || current === before) {
    return { text: before, isClean: true };
  }
  // With a line break after every line, the last one is no special case.
  const [old, edited, now] = [before, after, current].map(text => text && `${text}\n`);
  const typed = changesBetween(edited, now);
  const positions = ChangeSet.of(typed, edited.length);
  const lines = (text: string) => Text.of(text.split('\n'));

  let result = now;
  let isClean = true;
  for (const { fromA, toA, fromB, toB } of Chunk.build(lines(edited), lines(old)).toReversed()) {
    const original = old.slice(fromB, toB);
    // What was typed at the end of a replaced line goes on the line that comes back.
    const end = Math.min(toA, edited.length) - (original && toA > fromA ? 1 : 0);
    const isTouched = typed.some(({ from, to }) => from < end && to > fromA);
    const start = positions.mapPos(fromA, isTouched ? -1 : 1);
    if (!isTouched) {
      const restored = toA > fromA ? original.replace(/\n$/, '') : original;
      const rest = Math.max(start, positions.mapPos(end, -1));
      result = result.slice(0, start) + restored + result.slice(rest);
    } else if (!original.trim()) {
      isClean &&= positions.mapPos(end, 1) === start;
    } else if (!now.includes(original.trim())) {
      isClean = false;
      const lineStart = start && result.lastIndexOf('\n', start - 1) + 1;
      result = result.slice(0, lineStart) + original + result.slice(lineStart);
    }
  }
  return { text: result.replace(/\n$/, ''), isClean };
}
