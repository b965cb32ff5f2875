import {
  type Argument,
  type Connection,
  NotSentError,
  type OwnConnection,
  type ScriptCall,
} from '../clients/connection.js';
import { messageOf, RedatomError } from '../core/errors.js';
import { retryEvents, slowScriptEvents } from '../core/events.js';
import { Overdue, timeLeft } from '../core/time.js';
import { scriptError } from '../scripts/errors.js';
import type { Program } from '../scripts/program.js';
import { backOff } from './back-off.js';
import type { Courier } from './courier.js';
import { type Fault, faultOf, unknownOutcome } from './faults.js';
import type { Operation } from './operation.js';

/** A script that runs inside lua/envelope.lua, or one of lone.ts. */
export interface Parcel {
  readonly program: Program;
  readonly keys: readonly string[];
  readonly args: readonly Argument[];
  readonly effect: Operation['effect'];
  /** The hash of receipts in the slot of `keys`. When it is used, it follows them. */
  readonly receipts: string;
  /** An instant of `performance.now()`. */
  readonly deadline: number;
  readonly calls: number;
  readonly binary?: boolean;
  /** Whether it is a script of lone.ts. */
  readonly lone?: boolean;
  /** Told when a copy without a receipt went unanswered: whatever later copies meet, it may have run. */
  onStrayCopy?(): void;
  /** Asked after a fault that other keys or another script may not meet. True takes the parcel back. */
  takeBack?(fault: Fault): boolean;
}

/** The parcel was taken back: it has not run, and never will. */
export const RETURNED = Symbol('returned');

const DONE = 0;
const OFF_CLOCK = 1;
const CANCELLED = 2;

/** How long after its deadline a receipt is sure to be kept. See lua/receipts.lua. */
const GRACE = 60_000;
/** A deadline further ahead than the timeout and this comes from a wrong clock, and would keep its receipt as long. */
const CLOCK_LEEWAY = 5000;

type Envelope = [outcome: number, now: number, reply: unknown, micros: number];

/** Gets one parcel applied once, through whatever faults pass before its deadline, or says what is known. */
export class Delivery {
  private readonly durable: OwnConnection | undefined;
  private readonly connection: Connection;
  private receipt = 0;
  private attempts = 0;
  /** How many copies were handed to the client. */
  private copies = 0;
  /** Whether a copy went unanswered or unconfirmed. */
  private inDoubt = false;
  /** Whether the last answer met `durability`. */
  private confirmed = true;
  /** Set while the receipt is being spent on nothing, to prove that no copy ran or will. */
  private cancelling: 'to-return' | 'to-refuse' | undefined;
  private cause: unknown;

  constructor(
    private readonly courier: Courier,
    private readonly parcel: Parcel,
  ) {
    this.durable = parcel.effect === 'read' ? undefined : courier.durable;
    this.connection = this.durable ?? courier.connection;
  }

  /** The script's reply, or RETURNED. */
  async run(): Promise<unknown> {
    const { courier, connection, parcel } = this;
    const key = parcel.keys[0] ?? parcel.receipts;
    if (parcel.effect === 'once' || this.durable) this.receipt = courier.openReceipt(parcel.receipts);
    try {
      do {
        if (!connection.isReady(key)) await this.reach(key);
        const serverDeadline = Math.ceil(parcel.deadline + courier.clockOffset);
        let answer: unknown;
        try {
          answer = await this.send('evalsha', serverDeadline);
        } catch (error) {
          answer = messageOf(error).startsWith('NOSCRIPT')
            ? await this.sendSource(serverDeadline)
            : this.recover(error);
        }
        const reply = answer && answer !== RETURNED ? this.read(answer as Envelope, serverDeadline) : answer;
        if (reply !== undefined) return reply;
        this.attempts++;
        if (retryEvents.hasSubscribers) {
          retryEvents.publish({ attempt: this.attempts, calls: parcel.calls, cause: this.cause });
        }
        await backOff(this.attempts, parcel.deadline);
      } while (performance.now() < parcel.deadline);
      throw this.giveUp();
    } finally {
      if (this.receipt) courier.closeReceipt(parcel.receipts, this.receipt);
    }
  }

  private async reach(key: string): Promise<void> {
    try {
      await this.courier.reach(this.connection, key, this.parcel.deadline);
    } catch (error) {
      this.cause = error;
      throw this.copies > 0 ? this.giveUp() : error;
    }
  }

  private send(command: 'evalsha' | 'eval', serverDeadline: number): Promise<unknown> {
    const { courier, parcel, receipt, cancelling } = this;
    const { timeout } = courier.options;
    const script = command === 'eval' ? parcel.program.source : parcel.program.sha;
    const keys = cancelling ? [parcel.receipts] : receipt ? [...parcel.keys, parcel.receipts] : parcel.keys;
    const args = this.envelope(serverDeadline);
    if (!cancelling) for (const arg of parcel.args) args.push(arg);
    // A silent link is given up early enough for a second try. A link that is only slow then gets all the time.
    const patience = Math.max(500, Math.ceil(this.inDoubt ? timeout : timeout * 0.4));
    const call: ScriptCall = { command, script, keys, args, patience, binary: parcel.binary ?? false };
    this.copies++;
    const answer = this.durable ? this.sendDurably(this.durable, call) : this.connection.evaluate(call);
    return courier.deadlines.before(parcel.deadline, answer);
  }

  /** Stands in for the copy that met NOSCRIPT. Unlike SCRIPT LOAD, EVAL follows the keys to the right node. */
  private async sendSource(serverDeadline: number): Promise<unknown> {
    this.copies--;
    try {
      return await this.send('eval', serverDeadline);
    } catch (error) {
      return this.recover(error);
    }
  }

  /** The arguments of lua/envelope.lua, or those that a lone script starts with. */
  private envelope(serverDeadline: number): Argument[] {
    const { courier, parcel, receipt } = this;
    const deadline = parcel.effect === 'read' ? 0 : serverDeadline;
    const horizon = courier.options.timeout + CLOCK_LEEWAY;
    if (parcel.lone) return [`${deadline}`, `${horizon}`];
    const head = `[${deadline},${horizon},${slowScriptEvents.hasSubscribers}`;
    if (!receipt) return [`${head}]`];
    const open = [...courier.stillOpen(parcel.receipts)];
    return [`${head},"${courier.client}",${receipt},[${open}],${!!this.cancelling}]`];
  }

  private async sendDurably(durable: OwnConnection, call: ScriptCall): Promise<unknown> {
    const { durability = {} } = this.courier.options;
    // WAIT holds up the batches behind it, so it starts short. It grows, or a far replica would never confirm.
    const wait = Math.min(250 * 2 ** this.attempts, Math.max(1, Math.ceil(timeLeft(this.parcel.deadline))));
    const { reply, confirmed } = await durable.evaluateDurably(call, durability, wait);
    this.confirmed = confirmed;
    return reply;
  }

  /** The reply, RETURNED, or undefined to try again. */
  private read(envelope: Envelope, serverDeadline: number): unknown {
    const { courier, parcel } = this;
    const [outcome, now, reply, micros] = envelope;
    courier.clockOffset = now - performance.now();
    if (outcome === OFF_CLOCK) {
      this.cause = new Error("the deadline was off by the server's clock");
      if (this.inDoubt && now > serverDeadline + GRACE) throw this.giveUp();
      return undefined;
    }
    if (!this.confirmed) {
      this.cause = new Error('Redis ran it, but `durability` was not confirmed');
      this.inDoubt = true;
      return undefined;
    }
    if (outcome === CANCELLED && this.cancelling === 'to-return') return RETURNED;
    if (outcome !== DONE) throw this.giveUp(outcome === CANCELLED);
    if (parcel.lone) return envelope.slice(2);
    if (micros > courier.options.slowScript * 1000) {
      slowScriptEvents.publish({ script: parcel.program.name, duration: micros / 1000, calls: parcel.calls });
    }
    return reply;
  }

  private recover(error: unknown): typeof RETURNED | undefined {
    const { parcel } = this;
    if (error instanceof RedatomError && error.code === 'UNSUPPORTED' && !this.inDoubt) throw error;
    if (error instanceof Overdue) {
      this.cause ??= error;
      throw this.giveUp();
    }
    this.cause = error;
    if (error instanceof NotSentError) this.copies--;
    const fault = faultOf(error);
    if (fault === 'script') throw this.crash(error);
    if (fault === 'lost') this.inDoubt = true;
    if (fault === 'lost' && !this.receipt) parcel.onStrayCopy?.();
    if (fault === 'lost' || fault === 'passing') return undefined;
    if (fault === 'full' && !parcel.lone) {
      // With a receipt, the script refuses what would grow and still runs what frees.
      this.receipt ||= this.courier.openReceipt(parcel.receipts);
    } else if (!this.cancelling && parcel.takeBack?.(fault)) {
      if (!this.receipt) return RETURNED;
      this.cancelling = 'to-return';
    } else if (fault !== 'migrating') {
      if (!this.receipt || this.cancelling) throw this.giveUp(!this.inDoubt && !this.connection.resends);
      this.cancelling = 'to-refuse';
    }
    return undefined;
  }

  private crash(cause: unknown): RedatomError {
    if (!messageOf(cause).includes('WRONGTYPE')) return scriptError(this.parcel.program, cause);
    return new RedatomError('CORRUPT_STATE', `${this.parcel.receipts} is not a hash of receipts`, { cause });
  }

  private giveUp(neverRan = false): RedatomError {
    const { cause } = this;
    return neverRan || this.copies === 0 || this.parcel.effect === 'read'
      ? new RedatomError('UNAVAILABLE', `Redis did not take the call: ${messageOf(cause)}`, { cause })
      : unknownOutcome(cause);
  }
}
