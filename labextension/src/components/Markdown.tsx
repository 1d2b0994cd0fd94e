import React, { useEffect, useState } from 'react';

import { useServices } from './services';
import { withFittedTables } from './tables';

function useHtml(markdown: string): string | null {
  const { markdownParser, sanitizer } = useServices().rendermime;
  const [html, setHtml] = useState<string | null>(null);
  useEffect(() => {
    let isCurrent = true;
    void markdownParser
      ?.render(markdown)
      .then(dirty => isCurrent && setHtml(withFittedTables(sanitizer.sanitize(dirty))));
    return () => {
      isCurrent = false;
    };
  }, [markdown, markdownParser, sanitizer]);
  return html;
}

export function Markdown({ text }: { text: string }): JSX.Element {
  const html = useHtml(text);
  const className = 'orion-Markdown jp-RenderedHTMLCommon';
  return html === null ? (
    <div className={className}>{text}</div>
  ) : (
    <div className={className} dangerouslySetInnerHTML={{ __html: html }} />
  );
}

/** Highlighted code. Characters that could hide or reorder what is shown are spelled out. */
export function Code({ source, language }: { source: string; language: string }): JSX.Element {
  const visible = source.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    character => `\\u{${character.codePointAt(0)!.toString(16)}}`
  );
  const longestRun = (visible.match(/`+/g) ?? []).reduce(
    (most, run) => Math.max(most, run.length),
    2
  );
  const fence = '`'.repeat(longestRun + 1);
  const highlighter = /^(python|r|julia|bash)$/.test(language) ? language : '';
  const html = useHtml(`${fence}${highlighter}\n${visible}\n${fence}`);
  return html === null ? (
    <div className="orion-Code">
      <pre>{visible}</pre>
    </div>
  ) : (
    <div className="orion-Code" dangerouslySetInnerHTML={{ __html: html }} />
  );
}
