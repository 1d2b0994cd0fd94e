import reactHooks from 'eslint-plugin-react-hooks';
import typescript from 'typescript-eslint';

/** Imports go down only: plugins, components, state, api. */
const layer = (name, above) => ({
  files: [`labextension/src/${name}/**`],
  rules: { 'no-restricted-imports': ['error', { patterns: above.map(other => `**/${other}/*`) }] }
});

export default [
  { ignores: ['labextension/src/api/types.ts', '**/*.mjs'] },
  ...typescript.configs.recommendedTypeChecked,
  reactHooks.configs.flat.recommended,
  { languageOptions: { parserOptions: { projectService: true } } },
  {
    files: ['labextension/test/**'],
    // node:test awaits the promise that each `test` returns.
    rules: { '@typescript-eslint/no-floating-promises': 'off' }
  },
  layer('api', ['state', 'components', 'plugins']),
  layer('state', ['components', 'plugins']),
  layer('components', ['plugins'])
];
