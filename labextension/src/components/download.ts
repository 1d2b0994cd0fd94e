/** Have the browser save `contents`, under a name made of the letters and digits of `title`. */
export function download(contents: Blob, title: string, ending: string): void {
  const href = URL.createObjectURL(contents);
  const name = title.replace(/[^\p{L}\p{N}-]+/gu, ' ').trim() || 'chat';
  Object.assign(document.createElement('a'), { href, download: name + ending }).click();
  URL.revokeObjectURL(href);
}
