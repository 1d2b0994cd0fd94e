import React, { useState } from 'react';

import { Modal } from './controls';

/** Shows a plot, which opens at full size when clicked. */
export function Plot({ url, alt }: { url: string; alt: string }): JSX.Element {
  const [isEnlarged, setEnlarged] = useState(false);
  const close = () => setEnlarged(false);
  return (
    <>
      <button className="orion-Plot" title="Enlarge" onClick={() => setEnlarged(true)}>
        <img src={url} alt={alt} />
      </button>
      {isEnlarged && (
        <Modal className="orion-Enlarged" label={alt} onClick={close} onClose={close}>
          <img src={url} alt={alt} />
        </Modal>
      )}
    </>
  );
}
