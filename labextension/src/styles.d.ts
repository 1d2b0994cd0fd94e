// The bundler loads style sheets, which have no types.
declare module '*.css';
