import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import type {
  AnswerRequest,
  Chat,
  ChatContents,
  Comparison,
  DraftReport,
  EventPage,
  KernelState,
  Listing,
  ModelForm,
  ModelState,
  RepairProposal,
  NotebookRequest,
  Overview,
  Result,
  Rewrite,
  RunRequest,
  SavePreview,
  TabReply,
  CheckResult
} from './types';

type Saved = { path: string };
export type Created = { workspace: string; path: string };
export type Naming = { name: string; description: string; leave_out?: string[] };
type Query = Record<string, string | number>;

const NOT_LOADED =
  'The Orion server extension is not running. If you have just installed it, restart the Jupyter server.';

const REFUSED = 'The Jupyter server refused the request. Reload the page to log in again.';
export const UNREACHABLE = 'The Jupyter server cannot be reached.';

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number
  ) {
    super(message);
  }

  /** Whether the same request would fail again, however long one waited. */
  get isFinal(): boolean {
    return [400, 401, 403, 404].includes(this.status);
  }
}

/** Calls the server extension's HTTP API. */
export class Client {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  listing = (folder: string) => this.call<Listing>('GET', 'agents', { folder });

  overview = (folder: string) => this.call<Overview>('GET', 'overview', { folder });

  createAgent = (folder: string, name: string, as_copy: boolean) =>
    this.call<Created>('POST', 'agents', { folder }, { name, as_copy });

  agent = (folder: string, name: string) =>
    this.call<{ script: string; fingerprint: string }>(
      'GET',
      `agents/${encodeURIComponent(name)}`,
      { folder }
    );

  trust = (folder: string, name: string, fingerprint: string) =>
    this.call('POST', `agents/${encodeURIComponent(name)}/trust`, { folder, fingerprint });

  warm = (folder: string, name: string, notebook_kernel: string) =>
    this.call('POST', `agents/${encodeURIComponent(name)}/warm`, { folder, notebook_kernel });

  kernel = (query: Query) => this.call<KernelState>('GET', 'kernel', query);

  chooseKernel = (query: Query, kernel: string | null) =>
    this.call<KernelState>('PUT', 'kernel', query, { kernel });

  checkDraft = (path: string, content: object) =>
    this.call<DraftReport>('POST', 'drafts/check', {}, { path, content });

  rewriteDescription = (path: string, content: object) =>
    this.call<Rewrite>('POST', 'drafts/description', {}, { path, content });

  previewSave = (run: string) => this.call<SavePreview>('GET', `runs/${run}/save`);

  saveRun = (run: string, naming: Naming) =>
    this.call<Created>('POST', `runs/${run}/save`, {}, naming);

  saveNotebook = (path: string, content: object, naming: Naming) =>
    this.call<Created>('POST', 'drafts/save', {}, { path, content, ...naming });

  repairs = (run: string) => this.call<RepairProposal>('GET', `runs/${run}/repairs`);

  applyRepairs = (run: string, keys: string[]) =>
    this.call<Created>('POST', `runs/${run}/repairs`, {}, { keys });

  modelState = () => this.call<ModelState>('GET', 'settings/model');

  saveModel = (form: ModelForm) => this.call<ModelState>('PUT', 'settings/model', {}, form);

  disconnectModel = () => this.call<ModelState>('DELETE', 'settings/model');

  testModel = (form: ModelForm) => this.call<CheckResult>('POST', 'settings/model/test', {}, form);

  modelIds = async (form: ModelForm) =>
    (await this.call<{ models: string[] }>('POST', 'settings/model/list', {}, form)).models;

  async upload(file: File, folder: string): Promise<string> {
    const { name, size } = file;
    await this.call('GET', 'attachments', { name, bytes: size });
    try {
      return (await this.call<Saved>('POST', 'attachments', { folder, name }, file)).path;
    } catch (error) {
      const isCutOff = error instanceof ApiError && [0, 413].includes(error.status);
      const why = 'The connection was lost, or a proxy refuses a file of that size.';
      throw isCutOff ? new Error(`${name} was not uploaded. ${why}`) : error;
    }
  }

  sample = async (folder: string) =>
    (await this.call<Saved>('POST', 'attachments/sample', { folder })).path;

  variables = async (kernel: string) =>
    (await this.call<{ variables: Record<string, string> }>('GET', `variables/${kernel}`))
      .variables;

  chats = async (search: string, limit: number) =>
    (await this.call<{ chats: Chat[] }>('GET', 'chats', { search, limit })).chats;

  chat = (id: string, limit: number, before = '') =>
    this.call<ChatContents>('GET', `chats/${encodeURIComponent(id)}`, { limit, before });

  renameChat = (id: string, title: string) =>
    this.call<Chat>('PATCH', `chats/${id}`, {}, { title });

  deleteChat = (id: string) => this.call<Chat>('DELETE', `chats/${id}`);

  chatAsMarkdown = async (id: string) =>
    (await this.call<{ markdown: string }>('GET', `chats/${id}/export`)).markdown;

  chatReport = async (id: string) =>
    (await this.request('GET', `chats/${id}/export`, { format: 'html' })).blob();

  runReport = async (run: string) => (await this.request('GET', `runs/${run}/export`, {})).blob();

  compareWithPrevious = (run: string) => this.call<Comparison>('GET', `runs/${run}/diff`);

  downloadUrl = (drivePath: string) =>
    URLExt.join(this.settings.baseUrl, 'orion/api/download', URLExt.encodeParts(drivePath));

  newChat = (title: string, folder: string) =>
    this.call<ChatContents>('POST', 'chats', {}, { title, folder });

  start = (request: RunRequest) => this.call<Result>('POST', 'runs', {}, request);

  liveRuns = async () => (await this.call<{ runs: Result[] }>('GET', 'runs/live')).runs;

  events = (run: string, after: number, wait: number) =>
    this.call<EventPage>('GET', `runs/${run}/events`, { after, wait });

  steer = (run: string, request: RunRequest) =>
    this.call<Result>('POST', `runs/${run}/steer`, {}, request);

  undo = (run: string) => this.call('POST', `runs/${run}/undo`);

  fileUrl = (run: string, path: string) => this.url(`runs/${run}/files`, { path });

  saveFile = (run: string, path: string, destination: string) =>
    this.call<Saved>('POST', `runs/${run}/files`, { path }, { destination });

  startOfFile = async (run: string, path: string, bytes: number) =>
    (await this.request('GET', `runs/${run}/files`, { path, bytes })).text();

  async fileAsDataUrl(run: string, path: string): Promise<string> {
    const reader = new FileReader();
    reader.readAsDataURL(await (await this.request('GET', `runs/${run}/files`, { path })).blob());
    await new Promise(resolve => (reader.onloadend = resolve));
    return reader.result as string;
  }

  offerForRequest = async (id: string, tab: string, rank: number) =>
    (
      await this.call<{ request: NotebookRequest | null }>(
        'POST',
        `notebook-requests/${id}`,
        {},
        { tab, rank }
      )
    ).request;

  replyToRequest = (id: string, reply: TabReply) =>
    this.call('PUT', `notebook-requests/${id}`, {}, reply);

  stop = (run: string) => this.call<Result>('POST', `runs/${run}/stop`);

  answer = (run: string, answer: AnswerRequest) =>
    this.call<Result>('POST', `runs/${run}/answer`, {}, answer);

  locate = async (workspace: string, path: string) =>
    (await this.call<Saved>('GET', 'locate', { workspace, path })).path;

  private async call<T>(
    method: string,
    path: string,
    query: Query = {},
    body?: object
  ): Promise<T> {
    return (await (await this.request(method, path, query, body)).json()) as T;
  }

  private url = (path: string, query: Query) =>
    URLExt.join(this.settings.baseUrl, 'orion/api', path) + URLExt.objectToQueryString(query);

  private async request(
    method: string,
    path: string,
    query: Query,
    body?: object
  ): Promise<Response> {
    const url = this.url(path, query);
    const init = { method, body: body instanceof Blob ? body : body && JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, this.settings).catch(() => {
      throw new ApiError(UNREACHABLE, 0);
    });
    if (response.ok) {
      return response;
    }
    const said = (await response.json().catch(() => ({}))) as { message?: string };
    const { status } = response;
    const otherwise = { 403: REFUSED, 404: NOT_LOADED }[status] ?? `The server answered ${status}.`;
    // "Forbidden" is all that Jupyter says once a login has expired.
    throw new ApiError((said.message !== 'Forbidden' && said.message) || otherwise, status);
  }
}
