/**
 * When the focused control in `panel` is removed or disabled, move the focus to the message box or
 * the search box. The browser would drop it, and Tab would start again from the top of the page.
 */
export function keepFocusIn(panel: HTMLElement): void {
  let focused: Element | null = null;
  document.addEventListener('pointerdown', () => (focused = null), { capture: true });
  document.addEventListener('focusin', ({ target }) => {
    focused = panel.contains(target as Element) ? (target as Element) : null;
  });
  const observer = new MutationObserver(() => {
    const isLost = focused?.isConnected
      ? focused.matches(':disabled')
      : focused && document.activeElement === document.body;
    if (isLost) {
      panel.querySelector<HTMLElement>('textarea, input[type=search]')?.focus();
    }
  });
  observer.observe(panel, { childList: true, subtree: true, attributeFilter: ['disabled'] });
}
