const NUMBER = /^[-+−~$€£]?[\d.,\s]+%?$/;
const LONG_TEXT = 32;

/** Sanitized HTML with its numbers aligned, and its wordy tables marked so that a narrow panel can stack their rows. */
export function withFittedTables(html: string): string {
  if (!html.includes('<table')) {
    return html;
  }
  const template = document.createElement('template');
  template.innerHTML = html;
  for (const table of template.content.querySelectorAll('table')) {
    const [head, ...rows] = [...table.rows].map(row => [...row.cells]);
    head?.forEach((heading, index) => {
      const cells = rows.flatMap(row => row[index] ?? []);
      const isNumeric = cells.every(cell => NUMBER.test(cell.textContent));
      [heading, ...cells].forEach(cell => cell.toggleAttribute('data-numeric', isNumeric));
      cells.forEach(cell => (cell.dataset.heading = heading.textContent));
    });
    const isWordy = rows.flat().some(cell => cell.textContent.length > LONG_TEXT);
    table.toggleAttribute('data-wordy', isWordy);
  }
  return template.innerHTML;
}
