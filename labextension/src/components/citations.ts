import type { Figure } from '../api/types';

// Private-use characters mark each number's position through the Markdown parser and sanitizer.
const MARKS = /[\uE000-\uE002]/g;
const MARKED = /\uE000(\d+)\uE001([^\uE000-\uE002]*)\uE002/;

/** A number to highlight in an output. */
export type Highlighted = Figure & { isHighlighted: true };

export function delimited(markdown: string, figures: Figure[] = []): string {
  if (!figures.length) {
    return markdown;
  }
  const characters = [...markdown.replace(MARKS, '\uFFFD')];
  figures.forEach(({ start, text }, index) => {
    characters[start] = `\uE000${index}\uE001${characters[start]}`;
    characters[start + text.length - 1] += '\uE002';
  });
  return characters.join('');
}

/** In sanitized HTML, link each number that `delimited` marked to its cell, or flag it if none. */
export function cited(html: string, figures: Figure[] = []): string {
  if (!figures.length) {
    return html;
  }
  const template = document.createElement('template');
  template.innerHTML = html;
  const walker = document.createTreeWalker(template.content, NodeFilter.SHOW_TEXT);
  const nodes: Text[] = [];
  while (walker.nextNode()) {
    nodes.push(walker.currentNode as Text);
  }
  for (const node of nodes) {
    const parts = node.data.split(MARKED);
    node.replaceWith(
      ...parts.map((part, place) =>
        place % 3 === 2 ? citation(part, parts[place - 1], figures) : place % 3 ? '' : part
      )
    );
  }
  return template.innerHTML.replace(/\uE000\d*\uE001|\uE002/g, '');
}

function citation(text: string, index: string, figures: Figure[]): HTMLElement | string {
  const figure = figures.at(Number(index));
  if (figure && 'isHighlighted' in figure) {
    return Object.assign(document.createElement('mark'), { textContent: text });
  }
  if (!figure || (figure.origin && !figure.origin.run_id)) {
    return text;
  }
  const element = document.createElement(figure.origin ? 'button' : 'mark');
  element.className = figure.origin ? 'orion-Cited' : 'orion-Unsupported';
  element.title = figure.origin
    ? 'Show where this was printed'
    : 'No cell printed this figure for this claim';
  element.textContent = text;
  element.dataset.figure = index;
  return element;
}
