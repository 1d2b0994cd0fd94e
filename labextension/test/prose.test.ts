import assert from 'node:assert/strict';
import { test } from 'node:test';

import { withoutLiterals } from '../src/components/prose';

const CASES: [string, string[]][] = [
  ['so $x_1 < y$ and \\(a*b\\) hold', ['x_1 < y', 'a*b']],
  ['$$\na = b\n$$\n\n\\[\nc\n\\]\n\n\\[ d^2 \\]', ['\na = b\n', '\nc\n', ' d^2 ']],
  ['It costs $5 or $6, $7-$8, US$9 or 10$.', []],
  ['$\uE0000\uE0015\uE002-$\uE0001\uE0016\uE002', []],
  ['$n = \uE0000\uE00142\uE002$', ['n = 42']],
  ['An escaped \\$a$, \\[1 2\\] and\n\\[3 4\\]', []],
  ['`$a$ <b>` and\n```sh\necho $a$ <b\n```', []],
  ['```py\nstill = "$streaming$"', []],
  ['A List<int>,<br>and <https://example.org/$a$>', ['<']]
];

for (const [markdown, expected] of CASES) {
  test(`the literals of ${JSON.stringify(markdown)}`, () => {
    const { literals } = withoutLiterals(markdown);
    assert.deepEqual(
      literals.map(({ source, formula }) => formula?.tex ?? source),
      expected
    );
  });
}
