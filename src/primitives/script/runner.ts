import { RedatomError } from '../../core/errors.js';
import { type CallEvent, callEvents, slowScriptEvents } from '../../core/events.js';
import type { Engine } from '../../engine/engine.js';
import { checkArguments, checkKeys, type ScriptCall, type Sequel } from '../../scripts/call.js';
import { isCompileError, scriptError } from '../../scripts/errors.js';
import type { Program } from '../../scripts/program.js';
import { strayKey } from '../../scripts/slots.js';
import { Attempts, type AttemptsOwner } from './attempts.js';
import { Flights } from './flights.js';
import { Once } from './once.js';
import { Pace } from './pace.js';
import type { Routine } from './routine.js';

/** One attempt. A class, because V8 may take to making an object literal in the old generation. */
class Call implements ScriptCall, Sequel {
  readonly command: ScriptCall['command'];
  readonly script: string;
  readonly patience: number;

  constructor(
    private readonly runner: Runner,
    private readonly routine: Routine,
    readonly keys: ScriptCall['keys'],
    readonly args: ScriptCall['args'],
    readonly binary: boolean,
    readonly replica: boolean,
  ) {
    const { name, body, readOnly } = routine;
    if (body === undefined) this.command = readOnly ? 'fcall_ro' : 'fcall';
    else this.command = readOnly && !runner.legacy ? 'evalsha_ro' : 'evalsha';
    this.script = body === undefined ? name : runner.programOf(routine).sha;
    this.patience = runner.engine.courier.options.timeout;
  }

  replied(reply: unknown): unknown {
    const { flights, pace } = this.runner;
    return pace.admit(flights.size)?.then(() => this.land(reply)) ?? this.land(reply);
  }

  failed(error: unknown, waited: number): Promise<unknown> {
    const { runner, routine } = this;
    const startedAt = performance.now() - waited;
    const settle = () => runner.settle(routine, this, startedAt, error).finally(runner.flights.land);
    return runner.pace.admit(runner.flights.size)?.then(settle) ?? settle();
  }

  private land(reply: unknown): unknown {
    this.runner.flights.land();
    return reply;
  }
}

/** Runs users' scripts and functions. */
export class Runner implements AttemptsOwner {
  readonly flights: Flights;
  readonly pace = new Pace();
  legacy = false;
  lastReplyAt = 0;
  private readonly once: Once;

  constructor(readonly engine: Engine) {
    this.flights = new Flights(engine);
    this.once = new Once(engine);
  }

  /** Throws for bad input. The usual call goes straight to the connection, and only a failure takes the long way. */
  run(routine: Routine, keys: unknown, args: unknown, binary: boolean, replica: boolean): Promise<unknown> {
    const { connection, courier } = this.engine;
    const { flights } = this;
    const call = new Call(this, routine, checkKeys(keys), checkArguments(args), binary, replica);
    const guarded = routine.once || (courier.durable && !routine.readOnly);
    const observed = callEvents.hasSubscribers || slowScriptEvents.hasSubscribers;
    flights.start();
    const sent = !guarded && !observed && (connection.evaluateNow?.(call) ?? this.sendIfReady(call));
    return sent || this.settle(routine, call, performance.now()).finally(flights.land);
  }

  private sendIfReady(call: Call): Promise<unknown> | undefined {
    const { connection } = this.engine;
    if (!connection.isReady(call.keys[0]) || strayKey(connection, call.keys) !== undefined) return;
    const startedAt = performance.now();
    return connection.evaluate(call).then(
      (reply) => call.replied(reply),
      (error) => call.failed(error, performance.now() - startedAt),
    );
  }

  programOf(routine: Routine): Program {
    return this.legacy ? routine.legacy : routine.program;
  }

  callOf(
    routine: Routine,
    keys: ScriptCall['keys'],
    args: ScriptCall['args'],
    binary = false,
    replica = false,
  ): ScriptCall {
    return new Call(this, routine, keys, args, binary, replica);
  }

  /** A wrapper moves a syntax error to where it is hard to read, so the script is compiled alone, and not run. */
  async clarify({ body, program }: Routine, error: unknown): Promise<unknown> {
    if (body === undefined || !(error instanceof RedatomError && isCompileError(error.cause))) return error;
    const { connection, courier } = this.engine;
    const call = { script: `do return end ${body}`, keys: [], args: [], patience: courier.options.timeout };
    return connection.evaluate({ command: 'eval', ...call }).then(
      () => error,
      (cause) => (isCompileError(cause) ? scriptError(program, cause) : error),
    );
  }

  async settle(routine: Routine, call: ScriptCall, startedAt: number, met?: unknown): Promise<unknown> {
    const deadline = startedAt + this.engine.courier.options.timeout;
    try {
      const reply = routine.once
        ? await this.once.run(routine, call, deadline)
        : await new Attempts(this, routine, call, deadline).run(met);
      report(routine, startedAt, 'ok');
      return reply;
    } catch (thrown) {
      const error = (await this.clarify(routine, thrown)) as RedatomError;
      report(routine, startedAt, error.reply === undefined ? 'error' : 'refused', error);
      throw error;
    }
  }
}

function report(
  { name, body }: Routine,
  startedAt: number,
  outcome: CallEvent['outcome'],
  error?: RedatomError,
) {
  if (!callEvents.hasSubscribers) return;
  const what = body === undefined ? { kind: 'function', method: 'call' } : { kind: 'script', method: 'run' };
  callEvents.publish({
    ...what,
    name,
    outcome,
    duration: performance.now() - startedAt,
    ...(error && { error }),
  });
}
