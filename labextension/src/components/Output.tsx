import { OutputModel } from '@jupyterlab/rendermime';
import React, { useEffect, useRef } from 'react';

import type { CellView } from '../api/types';
import { Plot } from './Plot';
import { useServices } from './services';

type OutputJson = CellView['outputs'][number];

/** Return a plot as an image URL, since an SVG in an <img> can neither run nor load anything. */
export function plotOf(output: OutputJson): { url: string; alt: string } | null {
  const data = (output.data ?? {}) as Record<string, string | undefined>;
  const metadata = (output.metadata ?? {}) as Record<string, { alt?: string } | undefined>;
  const type = ['image/png', 'image/jpeg', 'image/svg+xml'].find(type => data[type]);
  if (!type) {
    return null;
  }
  const body =
    type === 'image/svg+xml' ? `,${encodeURIComponent(data[type]!)}` : `;base64,${data[type]}`;
  return { url: `data:${type}${body}`, alt: metadata[type]?.alt ?? 'A plot' };
}

export function Output({ output }: { output: OutputJson }): JSX.Element {
  const plot = plotOf(output);
  return plot ? <Plot {...plot} /> : <RichOutput output={output} />;
}

function RichOutput({ output }: { output: OutputJson }): JSX.Element {
  const { rendermime } = useServices();
  const host = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const model = new OutputModel({ value: output as never, trusted: false });
    const type = rendermime.preferredMimeType(model.data, 'ensure');
    if (!type) {
      return;
    }
    const renderer = rendermime.createRenderer(type);
    host.current!.replaceChildren(renderer.node);
    void renderer.renderModel(model);
    return () => renderer.dispose();
  }, [output, rendermime]);
  return <div className="orion-Output" ref={host} tabIndex={0} />;
}
