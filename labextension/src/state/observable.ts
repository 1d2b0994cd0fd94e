/** Immutable state that views subscribe to. */
export class Observable<State> {
  private readonly listeners = new Set<() => void>();

  constructor(public state: State) {}

  subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  protected update(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    this.listeners.forEach(listener => listener());
  }
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

export const sleep = (milliseconds: number): Promise<void> =>
  new Promise(resolve => setTimeout(resolve, milliseconds));
