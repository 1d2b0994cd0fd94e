const NUMBER = /^[-+−~$€£]?[\d.,\s]+%?$/;
const LONG_TEXT = 32;
const BLOCK_ACTIONS =
  '<div class="orion-Block-actions"><button value="copy">Copy</button>' +
  '<button value="insert" title="Insert below the active cell">Insert</button>' +
  '<button value="replace" title="Replace the active cell, as a diff">Replace</button></div>';

/** Fit the tables in sanitized HTML to the panel, and add buttons to its code blocks. */
export function decorated(html: string): string {
  const template = document.createElement('template');
  template.innerHTML = html;
  template.content.querySelectorAll('table').forEach(fitTable);
  template.content.querySelectorAll('pre').forEach(addActions);
  return template.innerHTML;
}

/** Aligns numbers, and marks a wordy table so that a narrow panel can stack its rows. */
function fitTable(table: HTMLTableElement): void {
  const [head, ...rows] = [...table.rows].map(row => [...row.cells]);
  head?.forEach((heading, index) => {
    const cells = rows.flatMap(row => row[index] ?? []);
    const isNumeric = cells.every(cell => NUMBER.test(cell.textContent));
    [heading, ...cells].forEach(cell => cell.toggleAttribute('data-numeric', isNumeric));
    cells.forEach(cell => (cell.dataset.heading = heading.textContent));
  });
  table.toggleAttribute(
    'data-wordy',
    rows.flat().some(cell => cell.textContent.length > LONG_TEXT)
  );
  table.tabIndex = 0;
}

function addActions(pre: HTMLPreElement): void {
  const block = pre.ownerDocument.createElement('div');
  block.className = 'orion-Block';
  block.innerHTML = BLOCK_ACTIONS;
  pre.replaceWith(block);
  block.prepend(pre);
  pre.tabIndex = 0;
}

/** Give images their data, where `imageOf` has it. The sanitizer then drops all others. */
export async function withImages(
  html: string,
  imageOf: (address: string) => Promise<string | null>
): Promise<string> {
  const template = document.createElement('template');
  template.innerHTML = html;
  for (const image of template.content.querySelectorAll('img')) {
    const address = image.getAttribute('src') ?? '';
    image.setAttribute('src', (await imageOf(address).catch(() => null)) ?? address);
  }
  return template.innerHTML;
}
