import { setImmediate } from 'node:timers';

/** With fewer calls in flight, a second write to the socket costs about what it gains. */
const MIN_IN_FLIGHT = 8;

/**
 * Hands over a burst of replies in two halves, so that the calls which the first half leads to are written before the
 * second is handled. Redis then works on one half while Node works on the other, where they would take turns.
 */
export class Pace {
  /** How many more replies of this burst pass at once, or -1 between bursts. */
  private room = -1;
  private secondHalf: Promise<void> | undefined;
  private release: (() => void) | undefined;

  /** What a reply must wait for, if anything. None overtakes another here, and none waits past this turn. */
  admit(inFlight: number): Promise<void> | undefined {
    if (this.room < 0) {
      if (inFlight < MIN_IN_FLIGHT) return undefined;
      this.room = Math.ceil(inFlight / 2);
      process.nextTick(this.afterFirstHalf);
    }
    if (this.room > 0) {
      this.room--;
      return undefined;
    }
    this.secondHalf ??= new Promise((resolve) => {
      this.release = resolve;
    });
    return this.secondHalf;
  }

  /** By now a client that writes from an immediate has set it, so this one comes after. */
  private readonly afterFirstHalf = (): void => {
    if (this.secondHalf) setImmediate(this.endBurst);
    else this.endBurst();
  };

  private readonly endBurst = (): void => {
    this.release?.();
    this.room = -1;
    this.secondHalf = this.release = undefined;
  };
}
