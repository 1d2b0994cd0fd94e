// Node only strips types, and wants an ending on each import. The sources need TypeScript's compiler.
import { readFileSync } from 'node:fs';
import { registerHooks } from 'node:module';
import ts from 'typescript';

const compilerOptions = { target: 'ES2024', module: 'ESNext', inlineSourceMap: true };

registerHooks({
  resolve(specifier, context, next) {
    const isSource = specifier.startsWith('.') && context.parentURL?.endsWith('.ts');
    return next(isSource ? `${specifier}.ts` : specifier, context);
  },
  load(url, context, next) {
    if (!url.endsWith('.ts')) {
      return next(url, context);
    }
    const source = readFileSync(new URL(url), 'utf8');
    const { outputText } = ts.transpileModule(source, { compilerOptions, fileName: url });
    return { format: 'module', source: outputText, shortCircuit: true };
  }
});
