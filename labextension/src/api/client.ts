import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import type {
  AnswerRequest,
  Chat,
  ChatContents,
  EventPage,
  Listing,
  Result,
  RunRequest
} from './types';

type Query = Record<string, string | number>;

const NOT_LOADED =
  'The Orion server extension is not running. If you have just installed it, restart the Jupyter server.';

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number
  ) {
    super(message);
  }
}

export class Client {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  listing = (folder: string) => this.call<Listing>('GET', 'agents', { folder });

  chats = async () => (await this.call<{ chats: Chat[] }>('GET', 'chats')).chats;

  chat = (id: string) => this.call<ChatContents>('GET', `chats/${encodeURIComponent(id)}`);

  newChat = (title: string, folder: string) =>
    this.call<ChatContents>('POST', 'chats', {}, { title, folder });

  start = (request: RunRequest) => this.call<Result>('POST', 'runs', {}, request);

  events = (run: string, after: number, wait: number, signal: AbortSignal) =>
    this.call<EventPage>('GET', `runs/${run}/events`, { after, wait }, undefined, signal);

  stop = (run: string) => this.call<Result>('POST', `runs/${run}/stop`);

  answer = (run: string, answer: AnswerRequest) =>
    this.call<Result>('POST', `runs/${run}/answer`, {}, answer);

  locate = async (workspace: string, path: string) =>
    (await this.call<{ path: string }>('GET', 'locate', { workspace, path })).path;

  private async call<T>(
    method: string,
    path: string,
    query: Query = {},
    body?: object,
    signal?: AbortSignal
  ): Promise<T> {
    const url =
      URLExt.join(this.settings.baseUrl, 'orion/api', path) + URLExt.objectToQueryString(query);
    const init = { method, signal, body: body && JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, this.settings).catch(() => {
      throw new ApiError('The Jupyter server cannot be reached.', 0);
    });
    if (response.ok) {
      return (await response.json()) as T;
    }
    const said = (await response.json().catch(() => ({}))) as { message?: string };
    const otherwise =
      response.status === 404 ? NOT_LOADED : `The server answered ${response.status}.`;
    throw new ApiError(said.message ?? otherwise, response.status);
  }
}
