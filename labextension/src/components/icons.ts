import { LabIcon } from '@jupyterlab/ui-components';

const icon = (name: string, shapes: string) =>
  new LabIcon({
    name: `jupyter-orion:${name}`,
    svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24"><g class="jp-icon3" fill="#616161">${shapes}</g></svg>`
  });

/** The constellation: its shoulders, belt and feet. */
export const orionIcon = icon(
  'orion',
  '<path d="M6 0l1.3 3.7L11 5 7.3 6.3 6 10 4.7 6.3 1 5l3.7-1.3zM18 14l1.3 3.7L23 19l-3.7 1.3L18 24l-1.3-3.7L13 19l3.7-1.3z"/>' +
    '<circle cx="18.5" cy="4" r="1.7"/><circle cx="5.5" cy="20.5" r="1.7"/>' +
    '<circle cx="7.3" cy="14" r="1.9"/><circle cx="12" cy="12" r="1.9"/><circle cx="16.7" cy="10" r="1.9"/>'
);

export const sendIcon = icon(
  'send',
  '<path d="M12 3l8 8-1.7 1.7-5.1-5.1V21h-2.4V7.6l-5.1 5.1L4 11z"/>'
);
