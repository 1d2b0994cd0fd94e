import { Clipboard } from '@jupyterlab/apputils';
import React, { useEffect, useLayoutEffect, useRef, useState } from 'react';

import type { Figure } from '../api/types';
import { cited, delimited } from './citations';
import { decorated, withImages } from './decoration';
import { visible } from './format';
import { typeset } from './maths';
import { withLiterals, withoutLiterals } from './prose';
import { useServices } from './services';

interface Evidence {
  figures?: Figure[];
  onCited?: (figure: Figure) => void;
  /** Gives the data URL of an image that the text links to, if that is a file of the run. It should be memoized. */
  imageOf?: (address: string) => Promise<string | null>;
}

function Rendered({
  markdown,
  plain,
  className,
  figures,
  onCited,
  imageOf
}: {
  markdown: string;
  plain: React.ReactNode;
  className: string;
} & Evidence): JSX.Element {
  const { rendermime, run } = useServices();
  const [html, setHtml] = useState<string | null>(null);
  useEffect(() => {
    let isCurrent = true;
    const { text, literals } = withoutLiterals(delimited(markdown, figures));
    void rendermime.markdownParser
      ?.render(text)
      .then(dirty => (imageOf ? withImages(dirty, imageOf) : dirty))
      .then(dirty => withLiterals(rendermime.sanitizer.sanitize(dirty), literals))
      .then(clean => isCurrent && setHtml(decorated(cited(clean, figures))));
    return () => {
      isCurrent = false;
    };
  }, [markdown, figures, imageOf, rendermime]);

  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (host.current) {
      typeset(host.current, rendermime.latexTypesetter);
    }
  }, [html, rendermime]);

  // The sanitizer lets no button through, so any here is one that was added after it.
  const onClick = ({ target }: React.MouseEvent) => {
    const button = (target as HTMLElement).closest('button');
    const code = button
      ?.closest('.orion-Block')
      ?.querySelector('pre')
      ?.textContent.replace(/\n$/, '');
    if (button?.dataset.figure && figures) {
      onCited?.(figures[Number(button.dataset.figure)]);
    } else if (button && code !== undefined) {
      const copies = button.value === 'copy';
      if (copies) {
        Clipboard.copyToSystem(code);
        button.textContent = 'Copied';
        button.onblur = () => (button.textContent = 'Copy');
      } else {
        const isShell = button
          .closest('.orion-Block')!
          .querySelector('code:is(.language-bash, .language-sh, .language-shell)');
        run(button.value === 'insert' ? 'insert-code' : 'replace-code', {
          code: isShell ? `%%bash\n${code}` : code
        });
      }
    }
  };
  return html === null ? (
    <div className={className}>{plain}</div>
  ) : (
    <div
      ref={host}
      className={className}
      onClick={onClick}
      dangerouslySetInnerHTML={{ __html: html }}
    />
  );
}

export function Markdown({ text, ...evidence }: { text: string } & Evidence): JSX.Element {
  return (
    <Rendered
      markdown={text}
      plain={text}
      className="orion-Markdown jp-RenderedHTMLCommon"
      {...evidence}
    />
  );
}

export function Code({ source, language }: { source: string; language: string }): JSX.Element {
  const shown = visible(source);
  const longestRun = (shown.match(/`+/g) ?? []).reduce(
    (most, run) => Math.max(most, run.length),
    2
  );
  const fence = '`'.repeat(longestRun + 1);
  const highlighter = /^(python|r|julia|bash|json)$/.test(language) ? language : '';
  return (
    <Rendered
      markdown={`${fence}${highlighter}\n${shown}\n${fence}`}
      plain={<pre>{shown}</pre>}
      className="orion-Code"
    />
  );
}
