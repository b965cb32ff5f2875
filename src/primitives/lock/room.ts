import type { Desk } from './desk.js';
import { kinds } from './operations.js';
import type { Waiter } from './waiter.js';

/**
 * How many waiters of one client stand in the line in Redis; lua/line.lua places no more newcomers than that.
 * Each hand-over rewrites the line, and a plain lock frees one place at a time, so its line is shorter.
 */
const FRONT = 8;
const FRONT_OF_LOCK = 4;
/** Keeps places, which last three times as long, and finds a hand-over whose message was lost. */
const POLL = 500;
const POLL_WITHOUT_MESSAGES = 100;

/** The waiters of one client for one key, oldest first. Only those at the front talk to Redis. */
export class Room {
  private readonly waiters = new Set<Waiter>();
  private readonly places: number;
  private timer: NodeJS.Timeout | undefined;
  private pollAt = Infinity;
  /** Why Redis could not be asked last time, if it could not. */
  outage: unknown;

  constructor(
    private readonly desk: Desk,
    private readonly key: string,
    kind: string,
  ) {
    this.places = kind === kinds.lock.name ? FRONT_OF_LOCK : FRONT;
    desk.rooms.set(key, this);
    desk.listen();
  }

  /** Whether a newcomer has to wait here before it may stand in line. */
  get crowded(): boolean {
    return this.waiters.size >= this.places;
  }

  add(waiter: Waiter): void {
    const atFront = !this.crowded;
    this.waiters.add(waiter);
    if (atFront && !waiter.placed) waiter.ask();
  }

  remove(waiter: Waiter): void {
    this.waiters.delete(waiter);
    if (this.waiters.size === 0) {
      clearTimeout(this.timer);
      this.desk.rooms.delete(this.key);
      return;
    }
    // Moving up half the front at a time saves calls.
    const front = this.front();
    const outside = front.filter(({ placed, asking }) => !placed && !asking);
    if (outside.length * 2 >= front.length) for (const next of outside) next.ask();
  }

  poll(): void {
    for (const waiter of this.front()) waiter.ask();
  }

  pollWithin(milliseconds: number): void {
    const usual = this.desk.listeningSince === undefined ? POLL_WITHOUT_MESSAGES : POLL;
    const delay = Math.min(usual, milliseconds);
    if (performance.now() + delay >= this.pollAt) return;
    clearTimeout(this.timer);
    this.pollAt = performance.now() + delay;
    this.timer = setTimeout(() => {
      this.pollAt = Infinity;
      this.pollWithin(POLL);
      this.poll();
    }, delay);
  }

  private front(): Waiter[] {
    const front: Waiter[] = [];
    for (const waiter of this.waiters) if (front.push(waiter) === this.places) break;
    return front;
  }
}
