import type { Connection } from '../clients/connection.js';
import { RedatomError } from '../core/errors.js';
import { ignore } from '../core/ignore.js';
import { keyBase, SHARD_TAGS } from '../core/keys.js';
import { Call } from './call.js';
import { Courier, type CourierOptions } from './courier.js';
import { firstBatchSize, Lane, type LaneOwner } from './lane.js';
import { Watchdog } from './leases.js';
import type { Plan, Step } from './step.js';

export interface EngineOptions extends CourierOptions {
  readonly prefix: string;
}

export function closedError(): RedatomError {
  return new RedatomError('CLOSED', 'This Redatom is closed');
}

/** Gathers the calls of each turn of the event loop, and sorts them into lanes. */
export class Engine implements LaneOwner {
  readonly prefix: string;
  readonly courier: Courier;
  readonly watchdog = new Watchdog();
  private inbox: Call[] = [];
  private readonly lanes = new Map<string | undefined, Lane>();
  private awake: Lane[] = [];
  /** The one callback that may flush when the turn ends. An earlier flush withdraws it. */
  private scheduled: (() => void) | undefined;
  /** Whether one script may span hash tags. Unknown until the first connection. */
  private slotless: boolean | undefined;
  private readonly closers = new Set<() => unknown>();
  private closing: Promise<void> | undefined;
  private refusing = false;
  private onDrained: (() => void) | undefined;

  constructor(
    readonly connection: Connection,
    options: EngineOptions,
  ) {
    this.prefix = options.prefix;
    this.courier = new Courier(connection, options);
  }

  /** Whether `close()` was called. Whatever starts to wait or work checks it first. */
  get closed(): boolean {
    return this.closing !== undefined;
  }

  /** The server's time in epoch milliseconds, as last seen and counted on since. Only a script knows for sure. */
  now(): number {
    return performance.now() + this.courier.clockOffset;
  }

  run<Result>(describe: () => Step<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.refusing) throw closedError();
      const plan = describe() as Plan<Result>;
      const waiting = this.inbox.push(new Call(plan, resolve, reject));
      // node-redis writes only in a `setImmediate` of its own, so waiting for the end of this turn costs another.
      // On a Cluster the calls would split by hash tag, into batches that are far from full.
      if (this.slotless && waiting === firstBatchSize(this.courier)) process.nextTick(this.flush);
      if (this.slotless && waiting === 1 && plan.operation.lone) process.nextTick(this.flushIfAlone);
      else this.schedule();
    });
  }

  /** The full name of a channel, for lua/wake.lua and `listen`. */
  channel(name: string): string {
    return `${this.connection.keyPrefix}${this.prefix}:wake:${name}`;
  }

  /**
   * Calls `listener` with each message, and with none whenever some may have been missed. Messages are hints:
   * poll as well. Returns the function that stops.
   */
  listen(channel: string, listener: (message?: string) => void): () => void {
    return this.connection.own()?.subscribe(channel, listener) ?? ignore;
  }

  /** Runs `closer` when `close()` starts, while calls still work. Returns the function that withdraws it. */
  onClose(closer: () => unknown): () => void {
    this.closers.add(closer);
    return () => this.closers.delete(closer);
  }

  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  wake(lane: Lane): void {
    this.enlist(lane);
    // Where there is only one lane, dropping it can wait for the next call, unless `close()` waits for it.
    if (!(this.slotless && lane.idle) || this.closed) this.schedule();
  }

  reroute(calls: readonly Call[]): void {
    this.slotless = false;
    for (const call of calls) this.route(call);
    this.schedule();
  }

  /** Its own script is cheap, and once that is out, the turn's other calls wait as usual. */
  private readonly flushIfAlone = (): void => {
    if (this.inbox.length !== 1) return;
    if (this.lanes.get(undefined)?.idle ?? true) this.flush();
    else this.schedule();
  };

  private schedule(): void {
    if (this.scheduled) return;
    // Not withdrawn with `clearImmediate`: given a fake timer's handle, it stops other immediates from running.
    const atTurnEnd = (): void => {
      if (this.scheduled === atTurnEnd) this.flush();
    };
    this.scheduled = atTurnEnd;
    // Not a microtask: calls from all the sockets that one turn reads should share a batch.
    setImmediate(atTurnEnd);
  }

  private readonly flush = (): void => {
    this.scheduled = undefined;
    const { inbox, courier } = this;
    const now = performance.now();
    if (this.slotless === undefined) this.learnTopology();
    this.inbox = [];
    for (const call of inbox) {
      call.deadline = now + courier.options.timeout;
      this.route(call);
    }
    const { awake } = this;
    this.awake = [];
    for (const lane of awake) {
      lane.awake = false;
      lane.send(now);
      if (lane.idle && this.lanes.get(lane.tag) === lane) this.lanes.delete(lane.tag);
    }
    if (this.lanes.size === 0 && this.inbox.length === 0) this.onDrained?.();
  };

  private learnTopology(): void {
    const ready = [this.connection, this.courier.durable].find((connection) =>
      connection?.isReady(undefined),
    );
    if (ready) this.slotless = !ready.sharded;
  }

  private route(call: Call): void {
    const tag = this.slotless ? undefined : call.plan.tag;
    let lane = this.lanes.get(tag);
    if (!lane) {
      lane = new Lane(this, tag, `${keyBase(this.prefix, tag ?? (SHARD_TAGS[0] as string))}receipts`);
      this.lanes.set(tag, lane);
    }
    lane.push(call);
    this.enlist(lane);
  }

  private enlist(lane: Lane): void {
    if (!lane.awake) this.awake.push(lane);
    lane.awake = true;
  }

  private async shutDown(): Promise<void> {
    this.courier.closing = true;
    if (this.closers.size > 0) await Promise.allSettled([...this.closers].map(async (closer) => closer()));
    this.refusing = true;
    this.watchdog.close();
    await new Promise<void>((resolve) => {
      this.onDrained = resolve;
      this.schedule();
    });
    await this.connection.close();
  }
}
