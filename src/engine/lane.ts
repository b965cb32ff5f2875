import { RedatomError } from '../core/errors.js';
import type { Call } from './call.js';
import type { Cargo } from './cargo.js';
import type { Courier } from './courier.js';
import { Delivery, RETURNED } from './delivery.js';
import { Encoder } from './encoder.js';
import type { Fault } from './faults.js';
import { loneCargo } from './lone.js';
import type { Value } from './operation.js';
import { AGAIN, Replies } from './replies.js';
import { unpack } from './unpack.js';

const MAX_CALLS = 256;
/** Keeps a script near a millisecond or two. */
const MAX_WEIGHT = 448;
const MAX_SENDING = 8;
/** Redis answers all that it read at once together. With more work ahead of it, it and Node would take turns. */
const MAX_SENDING_WEIGHT = 2 * MAX_WEIGHT;
/** Batches that wait out a migration do not count as sending, up to this many. */
const MAX_OPEN = 256;

/**
 * The first batch is cut short, so that Redis starts while Node goes on. Not with `durability`: Redis sends the answer
 * to a WAIT only after the next script, so the two would still take turns, and pay for two scripts and two WAITs.
 */
export function firstBatchSize({ durable }: Courier): number {
  return durable ? MAX_CALLS : MAX_CALLS / 2;
}

export interface LaneOwner {
  readonly courier: Courier;
  /** Asks for `send` to be called in the next turn of the event loop. */
  wake(lane: Lane): void;
  /** Takes back calls whose keys turned out to lie in different slots. */
  reroute(calls: readonly Call[]): void;
}

/** The calls that may share a script, in the order that they were made. */
export class Lane {
  /** Whether its owner will call `send` at the next flush. */
  awake = false;
  private queue: (Call | undefined)[] = [];
  private head = 0;
  /** Calls that go again. They are older than the queue. */
  private readonly repeats: Call[] = [];
  private sending = 0;
  private sendingWeight = 0;
  private open = 0;

  constructor(
    private readonly owner: LaneOwner,
    /** Undefined where calls on all tags share the lane. */
    readonly tag: string | undefined,
    private readonly receipts: string,
  ) {}

  get idle(): boolean {
    return this.open === 0 && !this.first;
  }

  private get first(): Call | undefined {
    return this.repeats[0] ?? this.queue[this.head];
  }

  push(call: Call): void {
    this.queue.push(call);
  }

  /** Sends one batch. The next waits a turn, so that Redis works on one while Node works on another. */
  send(now: number): void {
    this.refuseOverdue(now + this.owner.courier.margin);
    const { first } = this;
    const busy = this.sending >= MAX_SENDING || this.sendingWeight > MAX_SENDING_WEIGHT;
    if (!first || busy || this.open >= MAX_OPEN) return;

    const alone = this.queue.length - this.head + this.repeats.length === 1;
    const lone = alone && loneCargo(first, this.owner.courier);
    if (lone) void this.deliver([this.take()], lone, true);
    else this.sendBatch(first);
  }

  private sendBatch(first: Call): void {
    const { courier } = this.owner;
    const calls: Call[] = [];
    const encoder = new Encoder();
    const most = this.sending === 0 ? firstBatchSize(courier) : MAX_CALLS;
    for (let call = this.first; call && calls.length < most; call = this.first) {
      const { plan } = call;
      // A batch has one deadline, so calls that are much younger or older wait for the next.
      const apart = Math.abs(call.deadline - first.deadline) > courier.margin;
      const tooHeavy = encoder.weight + plan.weight > MAX_WEIGHT;
      if (call !== first && (apart || tooHeavy || plan.operation.alone)) break;
      calls.push(this.take());
      encoder.add(plan);
      if (plan.operation.alone) break;
    }
    void this.deliver(calls, encoder.finish(), true);
    if (this.first) this.owner.wake(this);
  }

  private take(): Call {
    if (this.repeats.length > 0) return this.repeats.shift() as Call;
    const call = this.queue[this.head] as Call;
    this.queue[this.head++] = undefined;
    if (this.head >= 1024 && this.head * 2 >= this.queue.length) {
      this.queue = this.queue.slice(this.head);
      this.head = 0;
    }
    return call;
  }

  private refuseOverdue(limit: number): void {
    let error: RedatomError | undefined;
    while (this.first && this.first.deadline < limit) {
      error ??= new RedatomError(
        'UNAVAILABLE',
        'The call was not sent within its timeout: Redis is down or slow, or too many calls are ahead of it',
      );
      this.take().fail(error);
    }
  }

  private async deliver(calls: readonly Call[], cargo: Cargo, counted: boolean): Promise<void> {
    let sending = counted;
    let fault: Fault | undefined;
    const stepAside = (): void => {
      if (sending) this.count(-1, cargo);
      sending = false;
      this.owner.wake(this);
    };
    this.open++;
    if (sending) this.count(1, cargo);
    try {
      const reply = await new Delivery(this.owner.courier, {
        program: cargo.program,
        keys: cargo.keys,
        args: cargo.args,
        effect: cargo.effect === 'read' && calls[0]?.repeated ? 'repeatable' : cargo.effect,
        receipts: this.receipts,
        deadline: (calls[0] as Call).deadline,
        calls: calls.length,
        binary: !cargo.lone,
        lone: cargo.lone,
        onStrayCopy: () => {
          for (const call of calls) call.inDoubt = call.plan.operation.effect !== 'read';
        },
        takeBack: (met) => {
          fault = met;
          stepAside();
          if (met === 'cross-slot') return this.tag === undefined;
          if (met === 'full') return cargo.lone;
          return byKeys(calls).length > 1 || this.shedsReceipt(calls, cargo, met);
        },
      }).run();
      if (reply !== RETURNED) this.answer(calls, cargo.lone ? reply : unpack(reply as Buffer));
      else if (fault === 'cross-slot') this.owner.reroute(calls);
      else for (const group of byKeys(calls)) this.resend(group, fault);
    } catch (error) {
      for (const call of calls) call.fail(error as RedatomError);
    } finally {
      this.open--;
      stepAside();
    }
  }

  private count(batches: number, { weight }: Cargo): void {
    this.sending += batches;
    this.sendingWeight += batches * weight;
  }

  private resend(calls: readonly Call[], fault: Fault | undefined): void {
    const cargo = encode(calls);
    const effect = this.shedsReceipt(calls, cargo, fault) ? 'repeatable' : cargo.effect;
    void this.deliver(calls, { ...cargo, effect }, false);
  }

  private shedsReceipt(calls: readonly Call[], cargo: Cargo, fault: Fault | undefined): boolean {
    if (fault !== 'migrating' || cargo.effect !== 'once' || this.owner.courier.durable) return false;
    return calls.every(({ plan: { operation } }) => operation.effect !== 'once' || operation.receiptOptional);
  }

  private answer(calls: readonly Call[], list: unknown): void {
    const replies = new Replies(list as Value[]);
    for (const call of calls) {
      if (replies.next().status === AGAIN) {
        call.plan = call.plan.refreshed();
        call.repeated = true;
        this.repeats.push(call);
      } else {
        call.answer(replies);
      }
    }
  }
}

function encode(calls: readonly Call[]): Cargo {
  const encoder = new Encoder();
  for (const call of calls) encoder.add(call.plan);
  return encoder.finish();
}

/** Groups the calls that declare the same keys, so that one key's trouble stalls only its own calls. */
function byKeys(calls: readonly Call[]): Call[][] {
  const groups = new Map<string, Call[]>();
  for (const call of calls) {
    const keys = JSON.stringify([...new Set(call.plan.keys)]);
    const group = groups.get(keys);
    if (group) group.push(call);
    else groups.set(keys, [call]);
  }
  return [...groups.values()];
}
