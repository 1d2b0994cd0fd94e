/* Generated from the Python types by `npm run types`. */

export interface Api {
  [k: string]: unknown;
}
export interface AnswerRequest {
  decision: 'once' | 'chat' | 'workspace' | 'deny';
  text?: string;
  question_id: string;
}
export interface CellChanged {
  type: 'cell';
  seq: number;
  run_id: string;
  order: number;
  cell: CellView;
}
/**
 * A cell of the run notebook, with outputs cut to the size of a preview.
 */
export interface CellView {
  id: string;
  label: string;
  author: 'author' | 'parameters' | 'model';
  state: 'pending' | 'running' | 'ok' | 'failed' | 'stopped';
  source: string;
  language: string;
  outputs: {
    [k: string]: unknown;
  }[];
}
export interface Chat {
  id: string;
  title: string;
  workspace: string;
  updated: string;
}
export interface ChatContents {
  chat: Chat;
  folder: string;
  runs: Result[];
  has_earlier: boolean;
}
/**
 * A run as it stands, finished or not.
 */
export interface Result {
  run_id: string;
  agent: string;
  route: 'slash' | 'picker' | 'keyword' | 'router' | 'parent' | 'delegated';
  status: 'running' | 'waiting' | 'done' | 'failed' | 'stopped' | 'limit' | 'interrupted';
  summary: string;
  error: string | null;
  notebook: string | null;
  cells_run: number;
  cells_failed: number;
  notices: string[];
  usage: Usage;
  children: Result[];
  evidence: Figure[];
  title: string;
  icon: string;
  message: string;
  attachments: string[];
  context: Snippet[];
  variables: VariableOutput[];
  follows: string | null;
  chat_id: string | null;
  workspace: string;
  definition: string | null;
  parameters: {
    [k: string]: unknown;
  };
  model: string | null;
  started: string;
  ended: string | null;
  step: string;
  cells_planned: number;
  question: Question | null;
  figure_cells: string[];
  offers_run_all: boolean;
  has_repairs: boolean;
  suggestions: string[];
  skills: string[];
  reads: string[];
  folder: string;
}
export interface Usage {
  model_calls: number;
  tool_calls: number;
  input_tokens: number;
  output_tokens: number;
  cost: number | null;
  estimated: boolean;
}
/**
 * A number that a model's summary states, `start` characters in.
 */
export interface Figure {
  text: string;
  start: number;
  origin: Origin | null;
}
/**
 * The cell that printed a figure. With no cell, the agent was given it: in its task, a file or a tool's answer.
 */
export interface Origin {
  run_id: string | null;
  cell: string | null;
}
/**
 * Text that goes with a message, such as a cell or a selection.
 */
export interface Snippet {
  label: string;
  text: string;
}
/**
 * A copy of a variable in the user's kernel. A table is a Parquet file, and is pickled too only if it must be.
 */
export interface VariableOutput {
  name: string;
  pickle: string | null;
  table: string | null;
  library: 'pandas' | 'polars';
  kernel_id: string | null;
}
/**
 * What a waiting run needs from the user: leave to run `code`, to trust or save a definition, or words.
 */
export interface Question {
  id: string;
  kind: 'approval' | 'trust' | 'save' | 'words';
  agent: string;
  text: string;
  code: string;
  language: string;
  diff: DiffPart[];
}
export interface DiffPart {
  change: 'same' | 'removed' | 'added';
  text: string;
}
export interface Definition {
  name: string;
  title: string;
  icon: string;
  description: string;
  path: string;
  source: 'built-in' | 'home-agents' | 'home-orion' | 'agents' | 'orion';
  model: string | null;
  run: 'all' | 'model';
  options: Options;
  parameters: Parameter[];
}
export interface Options {
  model: string | null;
  'disable-model-invocation': boolean;
  'user-invocable': boolean;
  keywords: string[];
  collaborators: string[];
  archived: boolean;
  run: 'all' | 'model' | null;
  'never-inferred': string[];
  limits: Limits;
  examples: unknown[];
  'mcp-servers': string[];
}
export interface Limits {
  'model-calls': number | null;
  'tool-calls': number | null;
  tokens: number | null;
  seconds: number | null;
  'cell-seconds': number | null;
}
export interface Parameter {
  name: string;
  type: 'str' | 'int' | 'float' | 'bool' | 'list' | 'dict' | 'any';
  default: unknown;
  computed: boolean;
  help: string;
  is_input_path: boolean;
}
export interface DraftReport {
  agent: Definition | null;
  header_cells: number[];
  problems: Problem[];
  others: Definition[];
}
/**
 * An error keeps the agent from running; a warning does not.
 */
export interface Problem {
  name: string;
  path: string;
  severity: 'error' | 'warning';
  message: string;
}
export interface EventPage {
  events: (RunChanged | CellChanged | TextAdded)[];
  live: boolean;
}
export interface RunChanged {
  type: 'run';
  seq: number;
  run: Result;
}
/**
 * A piece of a model's reply. A new `draft` number starts the text afresh.
 */
export interface TextAdded {
  type: 'text';
  seq: number;
  run_id: string;
  draft: number;
  text: string;
}
export interface Listing {
  workspace: string;
  agents: Definition[];
  skills: Skill[];
  problems: Problem[];
}
export interface Skill {
  name: string;
  description: string;
  folder: string;
}
/**
 * A blank address or key leaves the present one.
 */
export interface ModelForm {
  provider: string;
  model_id?: string;
  base_url?: string;
  key?: string;
}
export interface ModelState {
  model: string;
  is_fixed: boolean;
  providers: ProviderView[];
}
export interface ProviderView {
  name: string;
  base_url: string;
  key_variable: string;
  has_key: boolean;
  local: boolean;
}
export interface RepairProposal {
  agent: string;
  definition: string;
  is_built_in: boolean;
  repairs: Repair[];
  caveats: string[];
}
export interface Repair {
  key: string;
  label: string;
  is_new: boolean;
  diff: DiffPart[];
}
/**
 * What the Agents view shows.
 */
export interface Overview {
  workspace: string;
  agents: AgentStatus[];
  problems: Problem[];
}
export interface AgentStatus {
  agent: Definition;
  overrides: 'built-in' | 'home-agents' | 'home-orion' | 'agents' | 'orion' | null;
  trusted: boolean;
  usage: Usage;
}
export interface Rewrite {
  description: string;
  diff: DiffPart[];
}
export interface RunRequest {
  text?: string;
  agent?: string | null;
  parameters?: {
    [k: string]: unknown;
  };
  attachments?: string[];
  context?: Snippet[];
  variables?: VariableInput[];
  run_all?: boolean;
  follow_up?: string | null;
  chat_id?: string | null;
  folder?: string;
  kernel_id?: string | null;
  files?: string[];
  repeat?: string | null;
}
/**
 * A copy of a variable in the user's kernel. A table is a Parquet file, and is pickled too only if it must be.
 */
export interface VariableInput {
  name: string;
  pickle?: string | null;
  table?: string | null;
  library?: 'pandas' | 'polars';
  kernel_id?: string | null;
}
/**
 * The code that an agent saved from a run would have.
 */
export interface SavePreview {
  language: string;
  steps: Step[];
  caveats: string[];
}
export interface Step {
  id: string;
  label: string;
  source: string;
}
export interface CheckResult {
  ok: boolean;
  message: string;
}
