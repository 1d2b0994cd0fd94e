import { ServerConnection } from '@jupyterlab/services';
import type { TestContext } from 'node:test';

import { Client } from '../src/api/client';
import type { Result, RunRequest } from '../src/api/types';
import type { NotebookState } from '../src/state/activeNotebook';
import { ChatModel } from '../src/state/chat';
import { Observable } from '../src/state/observable';
import { isLive } from '../src/state/turn';

class NoNotebook extends Observable<NotebookState> {
  kernelId = undefined;
  leaveOut = (): void => undefined;
  asSent = (): null => null;
}

/** Keeps chats and runs in memory, behind the real client. A test can delay or fail any request. */
export class ScriptedServer {
  readonly chats = new Set<string>();
  readonly runs: Result[] = [];
  /** Each request so far, as "GET chats/a?limit=10". */
  readonly requests: string[] = [];
  /** The status that every request gets in place of its answer. With 0 it is not reached. */
  failure: number | null = null;
  private readonly holds = new Map<string, Promise<void>>();
  private seq = 0;

  constructor(private readonly context: TestContext) {
    context.mock.timers.enable({ apis: ['setTimeout'] });
  }

  /** Open the panel in a new browser tab. `notifications` holds the status shown for each run. */
  async openTab(chatId = '') {
    const notifications = new Map<string, string>();
    const settings = ServerConnection.makeSettings({
      baseUrl: 'http://127.0.0.1/',
      fetch: this.fetch
    });
    const chat = new ChatModel(new Client(settings), {
      isDocumentPage: false,
      recall: () => chatId,
      remember: () => undefined,
      browserRestored: () => Promise.resolve(),
      notebook: new NoNotebook({ path: null, kernel: null }),
      tab: 'tab',
      isPageVisible: () => true,
      notifications: {
        show: run => notifications.set(run.run_id, run.status),
        dismiss: id => notifications.delete(id)
      }
    });
    await chat.shown();
    await this.pass();
    return { chat, notifications };
  }

  addRun(chat_id: string, message: string, fields: Partial<Result> = {}): Result {
    const number = this.runs.length;
    const run = {
      ...{
        run_id: `run${number}`,
        started: new Date(number * 1000).toISOString(),
        chat_id,
        message
      },
      ...{ agent: 'a', route: 'slash', status: 'done', workspace: '/work', folder: '.' },
      ...{ children: [], attachments: [], context: [], steering: [] },
      ...fields
    } as Result;
    this.chats.add(chat_id);
    this.runs.push(run);
    return run;
  }

  /** Delay the next request that starts with `start`, until the returned function is called. */
  hold(start: string): () => Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.holds.set(start, promise);
    return () => {
      resolve();
      return this.pass();
    };
  }

  /** Let every request that is not held finish, and move the clock on. */
  async pass(seconds = 0): Promise<void> {
    for (let tenth = 0; tenth <= 10 * seconds; tenth++) {
      this.context.mock.timers.tick(tenth && 100);
      for (let round = 0; round < 20; round++) {
        await new Promise(setImmediate);
      }
    }
  }

  private fetch = async (input: RequestInfo | URL): Promise<Response> => {
    const request = input as Request;
    const address = request.url.split('orion/api/')[1];
    const line = `${request.method} ${address}`;
    this.requests.push(line);
    const start = [...this.holds.keys()].find(start => line.startsWith(start)) ?? '';
    const held = this.holds.get(start);
    this.holds.delete(start);
    await held;
    if (this.failure === 0) {
      throw new TypeError('Failed to fetch');
    }
    const body = JSON.parse((await request.text()) || '{}') as RunRequest;
    const answer = this.failure ? null : this.answer(request.method, address.split('?')[0], body);
    return Response.json(answer ?? { message: 'Forbidden' }, {
      status: this.failure ?? (answer ? 200 : 404)
    });
  };

  private answer(method: string, path: string, body: RunRequest): object | null {
    const [kind, id] = path.split('/');
    if (method === 'POST' && path === 'runs') {
      return this.addRun(body.chat_id!, body.text!, { status: 'running' });
    }
    if (kind === 'chats') {
      const chatId = id ?? `new${this.chats.size}`;
      if (id && !this.chats.has(id)) {
        return null;
      }
      this.chats[method === 'DELETE' ? 'delete' : 'add'](chatId);
      const runs = this.runs.filter(run => run.chat_id === chatId);
      return {
        chat: { id: chatId },
        folder: '',
        runs: runs.slice(-10),
        has_earlier: runs.length > 10
      };
    }
    if (path === 'runs/live') {
      return { runs: this.runs.filter(isLive) };
    }
    const run = this.runs.find(({ run_id }) => run_id === id);
    return run ? { events: [{ type: 'run', seq: ++this.seq, run }], live: isLive(run) } : {};
  }
}
