import type { IRenderMime } from '@jupyterlab/rendermime';

export interface Formula {
  tex: string;
  isBlock: boolean;
}

// Other commands can make links, load images through styles, or define macros for the whole page.
const ALLOWED = new RegExp(
  `^(?:${`(?:var)?(?:epsilon|theta|pi|rho|sigma|phi) alpha beta gamma delta zeta eta iota kappa lambda
  mu nu xi tau upsilon chi psi omega ell hbar partial nabla infty emptyset varnothing prime dagger
  [dtc]?frac [dt]?binom choose over sqrt sum prod (?:i{1,3}|o)nt lim(?:its|sup|inf)? sup inf max min arg
  log ln lg exp (?:arc)?(?:sin|cos|tan|cot|sec|csc)h? det dim deg gcd ker pr [bp]?mod operatorname
  left right middle big{1,2}[lrm]? [lr]?(?:angle|floor|ceil|vert|brace|brack) mid parallel perp
  [lcvd]?dots? ddot times div pm mp ast star circ bullet o(?:plus|times|dot) setminus backslash top bot
  n?[lg]eq?(?:slant)? neq? [lg]t ll gg approx sim(?:eq)? cong equiv propto triangleq? coloneqq prec succ
  (?:not)?in ni not neg su[bp]set(?:eq)? (?:big)?(?:cup|cap|vee|wedge) land lor forall exists
  to gets mapsto implies iff (?:long|x)?(?:left|right|leftright|up|down)arrow therefore because
  (?:wide)?(?:hat|tilde) bar vec check (?:over|under)(?:line|brace|set) stackrel substack boxed tag
  text(?:bf|it|rm|tt|sf|style)? math(?:bf|it|rm|tt|sf|bb|cal|scr|frak|op) boldsymbol rm bf displaystyle
  q?quad begin end hline cr nonumber colon checkmark square`
    .split(/\s+/)
    .join('|')})$`,
  'i'
);

/** Return an element that `typeset` will draw, or null if the formula has to stay as its source. */
export function formulaElement({ tex, isBlock }: Formula): HTMLElement | null {
  const commands = [...tex.matchAll(/\\(?:([a-z]+)|[^])/gi)].flatMap(([, name]) => name ?? []);
  if (!commands.every(name => ALLOWED.test(name))) {
    return null;
  }
  const textContent = isBlock ? `\\[${tex}\\]` : `\\(${tex}\\)`;
  return Object.assign(document.createElement('span'), { className: 'orion-Formula', textContent });
}

/** Draw each formula in `host` by itself, so that the dollars in the text around it stay text. */
export function typeset(host: HTMLElement, typesetter: IRenderMime.ILatexTypesetter | null): void {
  host
    .querySelectorAll<HTMLElement>('.orion-Formula')
    .forEach(formula => void typesetter?.typeset(formula));
}
