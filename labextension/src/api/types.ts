/* Generated from the Python types by `npm run types`. */

export interface Api {
  [k: string]: unknown;
}
/**
 * The notebook that the user is working in when they send a message.
 */
export interface ActiveNotebook {
  path: string;
  kernel?: string | null;
  cell?: string | null;
  sources?: {
    [k: string]: string;
  };
}
export interface AgentStatus {
  agent: Definition;
  overrides: 'built-in' | 'home-agents' | 'home-orion' | 'agents' | 'orion' | null;
  trusted: boolean;
  usage: Usage;
}
/**
 * An agent as parsed from its notebook: the header, the options, the parameters and the cells.
 */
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
  outputs: string[];
  steps: WorkflowStep[];
}
/**
 * An agent's settings. In the notebook's metadata, their names have hyphens in place of underscores.
 */
export interface Options {
  model: string | null;
  'reasoning-effort': string | null;
  'disable-model-invocation': boolean;
  'user-invocable': boolean;
  keywords: string[];
  collaborators: string[];
  archived: boolean;
  run: 'all' | 'model' | null;
  'never-inferred': string[];
  limits: Limits;
  examples: unknown[];
  sandbox: boolean | null;
  secrets: string[];
  'mcp-servers': string[];
}
/**
 * An agent's own limits on model calls, tool calls, tokens and time.
 */
export interface Limits {
  'model-calls': number | null;
  'tool-calls': number | null;
  tokens: number | null;
  'reply-tokens': number | null;
  seconds: number | null;
  'cell-seconds': number | null;
}
/**
 * One value that a caller can set, with the type that its annotation or its default shows.
 */
export interface Parameter {
  name: string;
  type: 'str' | 'int' | 'float' | 'bool' | 'list' | 'dict' | 'any';
  default: unknown;
  computed: boolean;
  help: string;
  is_input_path: boolean;
}
/**
 * One line of a delegate cell. The lines of one cell run at once.
 */
export interface WorkflowStep {
  agent: string;
  variable: string;
  cell: number;
  arguments: string;
}
/**
 * Counts of model calls, tool calls and tokens, with their cost.
 */
export interface Usage {
  model_calls: number;
  tool_calls: number;
  input_tokens: number;
  output_tokens: number;
  cached_tokens: number;
  cost: number | null;
  cache_saving: number;
  estimated: boolean;
}
export interface AnswerRequest {
  decision: 'once' | 'chat' | 'workspace' | 'deny';
  text?: string;
  question_id: string;
}
/**
 * An event that carries the new state of one cell.
 */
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
/**
 * One change to a user's notebook. An inserted cell has no source before, and a deleted one has none after.
 */
export interface CellEdit {
  path: string;
  action: 'replace' | 'insert_after' | 'delete';
  cell: string;
  cell_type: string;
  previous: string | null;
  before: string;
  after: string;
}
/**
 * One difference between two runs of an agent.
 */
export interface Change {
  agent: string;
  alias: string;
  kind: 'status' | 'parameter' | 'output' | 'printed' | 'plot' | 'file';
  name: string;
  before: unknown;
  after: unknown;
  text: string;
  lines: DiffPart[];
}
/**
 * One line or word of a diff.
 */
export interface DiffPart {
  change: 'same' | 'removed' | 'added';
  text: string;
}
/**
 * A series of messages that share a history and a workspace.
 */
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
 * The state of a run, finished or not. The runs that it delegated to are its `children`.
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
  outputs: {
    [k: string]: unknown;
  };
  title: string;
  outputs_name: string | null;
  icon: string;
  message: string;
  attachments: string[];
  context: Snippet[];
  variables: VariableOutput[];
  unfinished_reply: string;
  steering: string[];
  follows: string | null;
  chat_id: string | null;
  workspace: string;
  definition: string | null;
  parameters: {
    [k: string]: unknown;
  };
  model: string | null;
  kernel: string | null;
  active_notebook: string | null;
  sandbox: boolean;
  full_access: boolean;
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
  edits: CellEdit[];
  files: FileChange[];
  folder: string;
}
/**
 * A number in a model's summary. `start` is its character offset there.
 */
export interface Figure {
  text: string;
  start: number;
  origin: Origin | null;
}
/**
 * Where a number in a summary came from.
 *
 * It names the cell that printed it. If `run_id` is None, it was in the agent's task, a file or a tool's result, or
 * the summary does not say which of several printed numbers it means.
 */
export interface Origin {
  run_id: string | null;
  cell: string | null;
  excerpt: Excerpt | null;
}
/**
 * The line of an output that holds a number, under its headings.
 */
export interface Excerpt {
  before: string;
  number: string;
  after: string;
  is_markdown: boolean;
}
/**
 * Text that goes with a message, such as a cell or a selection.
 */
export interface Snippet {
  label: string;
  text: string;
}
/**
 * A copy of a variable from the user's kernel.
 *
 * A table is saved as Parquet, and is also pickled if Parquet cannot restore it exactly.
 */
export interface VariableOutput {
  name: string;
  pickle: string | null;
  table: string | null;
  library: 'pandas' | 'polars';
  kernel_id: string | null;
}
/**
 * What a waiting run asks the user for: approval to run `code`, to trust or save an agent, or a text answer.
 */
export interface Question {
  id: string;
  kind: 'approval' | 'trust' | 'save' | 'words';
  agent: string;
  text: string;
  code: string;
  language: string;
  diff: DiffPart[];
  scope: 'code' | 'notebook' | 'call' | 'person';
}
/**
 * A file that a run made or changed. Its paths are relative to the workspace.
 */
export interface FileChange {
  path: string;
  change: 'in_run_folder' | 'created' | 'replaced';
  backup: string | null;
  sha256: string | null;
  began: string;
}
export interface CheckResult {
  ok: boolean;
  message: string;
}
export interface ComparedRun {
  run_id: string;
  agent: string;
  started: string;
}
export interface Comparison {
  before: ComparedRun;
  after: ComparedRun;
  changes: Change[];
}
export interface DraftReport {
  agent: Definition | null;
  header_cells: number[];
  problems: Problem[];
  others: Definition[];
}
/**
 * Something wrong with a definition or a skill. An error keeps it from running; a warning does not.
 */
export interface Problem {
  name: string;
  path: string;
  severity: 'error' | 'warning';
  message: string;
}
/**
 * The events after a given sequence number, and whether the run is still going.
 */
export interface EventPage {
  events: (RunChanged | CellChanged | TextAdded)[];
  live: boolean;
}
/**
 * An event that carries the new state of a root run, including its delegated runs.
 */
export interface RunChanged {
  type: 'run';
  seq: number;
  run: Result;
}
/**
 * An event that carries a piece of a model's reply. A new `draft` number means that the text starts again.
 */
export interface TextAdded {
  type: 'text';
  seq: number;
  run_id: string;
  draft: number;
  text: string;
}
export interface KernelOption {
  name: string;
  display_name: string;
}
/**
 * A workspace's kernel, and the others that the user could choose.
 */
export interface KernelState {
  kernel: string;
  display_name: string;
  source: 'choice' | 'notebook' | 'project' | 'unaccepted' | 'default';
  problem: string | null;
  options: KernelOption[];
}
export interface Listing {
  workspace: string;
  agents: Definition[];
  skills: Skill[];
  problems: Problem[];
}
/**
 * A skill as parsed from its SKILL.md.
 */
export interface Skill {
  name: string;
  description: string;
  folder: string;
}
/**
 * The values entered in the model dialog. A blank address or key keeps the current one.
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
/**
 * Asks for a notebook's cells, after making `edit` or running the cells in `run`.
 */
export interface NotebookRequest {
  id: string;
  edit: CellEdit | null;
  run: {
    [k: string]: string;
  };
}
/**
 * What the Agents view shows.
 */
export interface Overview {
  workspace: string;
  agents: AgentStatus[];
  problems: Problem[];
}
export interface Repair {
  key: string;
  label: string;
  is_new: boolean;
  diff: DiffPart[];
}
export interface RepairProposal {
  agent: string;
  definition: string;
  is_built_in: boolean;
  repairs: Repair[];
  caveats: string[];
}
export interface Rewrite {
  description: string;
  diff: DiffPart[];
}
/**
 * A `Request` from the panel, with the paths and the kernel that the server has to resolve.
 */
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
  kernel?: string | null;
  notebook?: ActiveNotebook | string | null;
  notices?: string[];
  full_access?: boolean;
  folder?: string;
  kernel_id?: string | null;
  files?: string[];
  repeat?: string | null;
  tab?: string | null;
}
/**
 * A copy of a variable from the user's kernel.
 *
 * A table is saved as Parquet, and is also pickled if Parquet cannot restore it exactly.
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
export interface TabReply {
  cells?: UserCell[];
  error?: string | null;
  tab: string;
  is_open?: boolean;
}
/**
 * A cell as its user sees it.
 */
export interface UserCell {
  id: string;
  cell_type: string;
  source: string;
  outputs?: {
    [k: string]: unknown;
  }[];
}
