import type { RedatomError } from '../core/errors.js';
import { type CallEvent, callEvents } from '../core/events.js';
import { unknownOutcome } from './faults.js';
import type { Replies } from './replies.js';
import type { Plan } from './step.js';

/** A plan and the caller who waits for it. */
export class Call {
  /** An instant of `performance.now()`, set when the call is sorted into its lane. */
  deadline = 0;
  /** Set once its rule has answered AGAIN, which may need writes that a read would not save. */
  repeated = false;
  /** Set once a copy may have run and left no receipt, so that a later refusal proves nothing. */
  inDoubt = false;
  private readonly startedAt = callEvents.hasSubscribers ? performance.now() : 0;

  constructor(
    public plan: Plan<unknown>,
    private readonly resolve: (result: never) => void,
    private readonly reject: (error: unknown) => void,
  ) {}

  answer(replies: Replies): void {
    let result: unknown;
    try {
      result = replies.result(this.plan);
    } catch (error) {
      this.fail(error as RedatomError);
      return;
    }
    this.resolve(result as never);
    if (this.startedAt) this.report(outcomeOf(result));
  }

  fail(failure: RedatomError): void {
    const error = this.inDoubt && failure.code === 'UNAVAILABLE' ? unknownOutcome(failure) : failure;
    this.reject(error);
    if (this.startedAt) this.report('error', error);
  }

  private report(outcome: CallEvent['outcome'], error?: RedatomError): void {
    const { target, operation } = this.plan;
    const duration = performance.now() - this.startedAt;
    const event = { kind: target.kind.name, name: target.name, method: operation.rule, outcome, duration };
    callEvents.publish(error ? { ...event, error } : event);
  }
}

/** Not the reply's status: a rule also answers false when a read finds nothing. */
function outcomeOf(result: unknown): CallEvent['outcome'] {
  const { ok, replayed } = Object(result);
  return ok === false ? 'refused' : replayed ? 'replayed' : 'ok';
}
