import { slowScriptEvents } from '../core/events.js';
import type { Program } from '../scripts/program.js';
import type { Call } from './call.js';
import type { Cargo } from './cargo.js';
import type { Courier } from './courier.js';
import type { Arg } from './operation.js';

/**
 * A script of its own for an operation's call that has a batch to itself, where starting the engine's script would
 * cost more than the call. It keeps no receipt, so it is only for a repeatable operation without `durability`.
 * It has no stopwatch, so it is not used while someone listens for slow scripts.
 *
 * Its keys are the call's own. Its arguments start with the deadline and the horizon of lua/envelope.lua, which it
 * checks itself. Its reply is one list: the envelope's outcome, the server's time, and then the call's reply.
 * Having written nothing, it may answer AGAIN, which sends the call to the engine's script. So does a full server.
 */
export interface LoneScript<Context> {
  readonly program: Program;
  /** Its own arguments, or undefined if the call is not for it. */
  encode(args: readonly Arg[], context: Context): string[] | undefined;
}

export function loneCargo({ plan, repeated }: Call, { durable }: Courier): Cargo | undefined {
  const { operation, ownKeys: keys = [], weight } = plan;
  const { lone, effect } = operation;
  if (!lone || repeated || durable || slowScriptEvents.hasSubscribers) return undefined;
  const args = lone.encode(plan.args, plan.context);
  return args && { program: lone.program, keys, args, effect, weight, lone: true };
}
