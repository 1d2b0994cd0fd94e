import { type Formula, formulaElement } from './maths';

/** A formula, or a `<`, that was taken out of Markdown to keep it from the parser. */
export interface Literal {
  source: string;
  formula?: Formula;
}

// Private-use characters, next to those of `citations.ts`, mark each literal's place.
const MARKS = /[\uE003\uE004]/g;
const MARKED = /\uE003(\d+)\uE004/;
const CITATION_MARKS = /\uE000\d*\uE001|\uE002/g;

const SKIPPED = [
  /^[ \t>]*(?<fence>`{3,}(?=[^`\n]*$)|~{3,})[^]*?(?:^[ \t>]*\k<fence>|(?![^]))/,
  /(?<!`)(?<ticks>`+)(?!`).+?(?<!`)\k<ticks>(?!`)/,
  /<\/?(?:br|sub|sup) ?\/?>|\]\(<|<?https?:\/\/[^\s<>]+/
];
const FORMULAS = [
  /\$\$(?<block>(?:(?!\n\n)[^$])+)\$\$/,
  // Markdown escapes a bracket in the same way, so this takes lines of its own and a sign of TeX.
  /(?<=^[ \t]*)\\\[(?=[ \t]*\n|.*(?:[=^]|\\[a-z]))(?<bracketed>(?:(?!\n\n|\\\])[^]){1,5000})\\\](?=[ \t.,]*$)/,
  /\\\((?<parenthesised>.{1,1000}?)\\\)/,
  // As in Pandoc, no space is allowed just inside the dollars, so "$5 or $6" is money.
  /(?<!\w)\$(?<inline>[^\s$`](?:[^$`\n]*[^\s$`\\])?)\$(?![\w\uE000])/
];
const PIECE = new RegExp(
  [...SKIPPED, ...FORMULAS, /\\./, /(?<angle><)/].map(({ source }) => source).join('|'),
  'gm'
);

/** Take the formulas out of Markdown, and each `<` outside code, so that `List<int>` is not a tag. */
export function withoutLiterals(markdown: string): { text: string; literals: Literal[] } {
  const literals: Literal[] = [];
  const text = markdown.replace(MARKS, '\uFFFD').replace(PIECE, (piece, ...rest) => {
    const { block, bracketed, parenthesised, inline, angle } = rest.at(-1) as Partial<
      Record<string, string>
    >;
    const tex = (block ?? bracketed ?? parenthesised ?? inline)?.replace(CITATION_MARKS, '');
    if (!tex && !angle) {
      return piece;
    }
    const formula = tex ? { tex, isBlock: Boolean(block ?? bracketed) } : undefined;
    return `\uE003${literals.push({ source: piece.replace(CITATION_MARKS, ''), formula }) - 1}\uE004`;
  });
  return { text, literals };
}

/** Put the literals back into sanitized HTML, as text or as elements for `typeset`. */
export function withLiterals(html: string, literals: Literal[]): string {
  if (!literals.length) {
    return html;
  }
  const template = document.createElement('template');
  template.innerHTML = html;
  for (const parent of [template.content, ...template.content.querySelectorAll('*')]) {
    const isCode = parent instanceof Element && parent.closest('code');
    for (const node of [...parent.childNodes].filter(node => node instanceof Text)) {
      const parts = node.data.split(MARKED).map((part, place) => {
        const { source, formula } = (place % 2 && literals[Number(part)]) || { source: part };
        return (formula && !isCode && formulaElement(formula)) || source;
      });
      node.replaceWith(...parts);
    }
  }
  return template.innerHTML;
}
