import { closedError, type Engine } from '../../engine/engine.js';

/** Counts the calls that have not settled, and holds `close()` back while there are any. */
export class Flights {
  private count = 0;
  private withdraw: (() => void) | undefined;
  private onLanded: (() => void) | undefined;

  constructor(private readonly engine: Engine) {}

  get size(): number {
    return this.count;
  }

  start(): void {
    if (this.engine.closed) throw closedError();
    if (this.count++ === 0) this.withdraw = this.engine.onClose(this.allLanded);
  }

  readonly land = (): void => {
    if (--this.count === 0) {
      this.withdraw?.();
      this.onLanded?.();
    }
  };

  async during<T>(work: () => Promise<T>): Promise<T> {
    this.start();
    return work().finally(this.land);
  }

  private readonly allLanded = (): Promise<void> =>
    new Promise((resolve) => {
      this.onLanded = resolve;
      if (this.count === 0) resolve();
    });
}
