import { randomBytes } from 'node:crypto';
import type { Connection, Durability, OwnConnection } from '../clients/connection.js';
import { messageOf, RedatomError } from '../core/errors.js';
import { Overdue } from '../core/time.js';
import { backOff } from './back-off.js';
import { Deadlines } from './deadlines.js';
import { faultOf } from './faults.js';

export interface CourierOptions {
  readonly timeout: number;
  readonly slowScript: number;
  readonly durability: Durability | undefined;
}

const NONE: ReadonlySet<number> = new Set();

/** What all deliveries of one client share: its identity, its open receipts and the server's clock. */
export class Courier {
  readonly client = randomBytes(12).toString('base64url');
  readonly deadlines = new Deadlines();
  /** Where writes go when they must be confirmed. */
  readonly durable: OwnConnection | undefined;
  /** A call with less time left is refused for certain, rather than sent and left in doubt. */
  readonly margin: number;
  /** The server's clock minus the local monotonic one. The local wall clock is only the first guess. */
  clockOffset = Date.now() - performance.now();
  /** Set by `close()`, so that calls stop waiting for a server that is down. */
  closing = false;
  private lastNumber = 0;
  private readonly openReceipts = new Map<string, Set<number>>();

  constructor(
    readonly connection: Connection,
    readonly options: CourierOptions,
  ) {
    this.margin = options.timeout / 20;
    this.durable = options.durability && connection.own();
    if (options.durability && !this.durable) {
      throw new RedatomError(
        'INVALID_ARGUMENT',
        'durability needs a connection of its own, and this client cannot be duplicated; pass a URL or options',
      );
    }
  }

  openReceipt(key: string): number {
    const open = this.openReceipts.get(key) ?? new Set();
    this.openReceipts.set(key, open.add(++this.lastNumber));
    return this.lastNumber;
  }

  closeReceipt(key: string, number: number): void {
    const open = this.openReceipts.get(key);
    if (open?.delete(number) && open.size === 0) this.openReceipts.delete(key);
  }

  stillOpen(key: string): ReadonlySet<number> {
    return this.openReceipts.get(key) ?? NONE;
  }

  /** Holds a call back until it would go out at once: a client's offline queue may send it at any later time. */
  async reach(connection: Connection, key: string | undefined, deadline: number): Promise<void> {
    let cause: unknown = new Overdue('no connection was made');
    for (let attempt = 1; performance.now() < deadline; attempt++) {
      try {
        await this.deadlines.before(deadline, connection.connect(key));
        if (connection.isReady(key)) return;
      } catch (error) {
        if (error instanceof RedatomError && error.code !== 'UNAVAILABLE') throw error;
        if (!(error instanceof Overdue)) cause = error;
        if (this.closing || faultOf(error) === 'denied') break;
      }
      await backOff(attempt, deadline);
    }
    throw new RedatomError('UNAVAILABLE', `Redis cannot be reached: ${messageOf(cause)}`, { cause });
  }
}
