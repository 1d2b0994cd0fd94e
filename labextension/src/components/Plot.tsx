import React, { useEffect, useRef, useState } from 'react';

/** A click shows it at its full size. */
export function Plot({ url, alt }: { url: string; alt: string }): JSX.Element {
  const [isEnlarged, setEnlarged] = useState(false);
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), [isEnlarged]);
  return (
    <>
      <button className="orion-Plot" title="Enlarge" onClick={() => setEnlarged(true)}>
        <img src={url} alt={alt} />
      </button>
      {isEnlarged && (
        <dialog
          className="orion-Enlarged"
          ref={dialog}
          onClick={() => dialog.current?.close()}
          onClose={() => setEnlarged(false)}
        >
          <img src={url} alt={alt} />
        </dialog>
      )}
    </>
  );
}
