import type { Program } from '../scripts/program.js';
import type { Call } from './call.js';
import type { Cargo } from './cargo.js';
import type { Arg } from './operation.js';

/**
 * A script of its own for an operation's call that has a batch to itself, where starting the engine's script would
 * cost more than the call. It runs inside lua/envelope.lua on the call's own keys, and gives the call's reply as a
 * plain list. Having written nothing, it may answer AGAIN, which sends the call to the engine's script.
 */
export interface LoneScript<Context> {
  readonly program: Program;
  /** Its argument, or undefined if the call is not for it. */
  encode(args: readonly Arg[], context: Context): string | undefined;
}

export function loneCargo({ plan, repeated }: Call): Cargo | undefined {
  const { operation, ownKeys: keys = [], weight } = plan;
  const { lone, effect } = operation;
  if (!lone || repeated) return undefined;
  const argument = lone.encode(plan.args, plan.context);
  return argument === undefined
    ? undefined
    : { program: lone.program, keys, args: [argument], effect, weight, packed: false };
}
