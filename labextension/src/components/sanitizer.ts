import {
  type IRenderMime,
  type IRenderMimeRegistry,
  RenderMimeRegistry,
  standardRendererFactories
} from '@jupyterlab/rendermime';

const REMOVED = 'audio, video, source, track, form, input, button, select, textarea, style, link';
const STRIPPED = [
  'style',
  'id',
  'name',
  'srcset',
  'background',
  'data-commandlinker-command',
  'data-commandlinker-args'
];

/**
 * Make JupyterLab's sanitizer stricter. It stops scripts, but allows remote images, whose URL can
 * leak data, and links that run JupyterLab's commands.
 */
function inert(base: IRenderMime.ISanitizer): IRenderMime.ISanitizer {
  return {
    getAutolink: () => false,
    sanitize(dirty, options) {
      // The browser fetches nothing for elements inside a <template>.
      const template = document.createElement('template');
      template.innerHTML = base.sanitize(dirty, options);
      const { content } = template;
      content.querySelectorAll(REMOVED).forEach(element => element.remove());
      content
        .querySelectorAll('*')
        .forEach(element => STRIPPED.forEach(name => element.removeAttribute(name)));
      content.querySelectorAll('img:not([src^="data:image/"])').forEach(image => {
        image.replaceWith(`[${image.getAttribute('alt') || 'image'}: not loaded]`);
      });
      content.querySelectorAll('a').forEach(link => {
        if (/^(https?|mailto):/i.test(link.getAttribute('href') ?? '')) {
          Object.assign(link, { target: '_blank', rel: 'noopener noreferrer', title: link.href });
        } else {
          link.replaceWith(...link.childNodes);
        }
      });
      return template.innerHTML;
    }
  };
}

export function inertRegistry(base: IRenderMimeRegistry): IRenderMimeRegistry {
  return new RenderMimeRegistry({
    initialFactories: standardRendererFactories.filter(factory => factory.safe),
    sanitizer: inert(base.sanitizer),
    markdownParser: base.markdownParser ?? undefined,
    latexTypesetter: base.latexTypesetter ?? undefined
  });
}
