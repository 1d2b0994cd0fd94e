import type { Client } from '../api/client';
import type { KernelState } from '../api/types';
import { Observable } from './observable';

type Place = { folder: string; chat_id: string; notebook_kernel: string };

/** The kernel that the next message would run on. */
export class WorkspaceKernel extends Observable<{ kernel: KernelState | null }> {
  private requests = 0;

  constructor(
    private readonly client: Client,
    private readonly place: () => Place
  ) {
    super({ kernel: null });
  }

  refresh = (): void => void this.show(this.client.kernel(this.place())).catch(() => undefined);

  /** With '', the kernel is decided automatically again. */
  choose = (name: string): Promise<void> =>
    this.show(this.client.chooseKernel(this.place(), name || null));

  private async show(answer: Promise<KernelState>): Promise<void> {
    const request = ++this.requests;
    const kernel = await answer;
    if (request === this.requests) {
      this.update({ kernel });
    }
  }
}
