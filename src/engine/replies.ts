import { type ErrorCode, RedatomError } from '../core/errors.js';
import { scriptError } from '../scripts/errors.js';
import { faultOf } from './faults.js';
import { engineProgram } from './library.js';
import type { Value } from './operation.js';
import type { Plan } from './step.js';

// The statuses of lua/batch.lua and lua/calls.lua. 1 is success.
const REFUSED = 0;
const REPLAYED = 2;
const FAILED = 3;
export const AGAIN = 4;
const CONFLICT = 5;
const DUPLICATE = 6;
/** Stands for the whole reply before it. */
const SAME = 7;

/** Reads the flat list of replies that lua/calls.lua builds. */
export class Replies {
  status = REFUSED;
  values: readonly Value[] = [];
  private at = 0;

  constructor(
    private readonly list: readonly Value[],
    /** In a column, the first header is that of all. */
    private readonly isColumn = false,
  ) {}

  next(): this {
    const header = this.list[this.isColumn && this.at > 0 ? 0 : this.at++] as number;
    if (header === SAME) return this;
    this.status = header & 7;
    this.values = this.list.slice(this.at, this.at + (header >> 3));
    this.at += header >> 3;
    return this;
  }

  /** The current reply as the result of `plan`. Throws if the call failed. */
  result<Result>({ operation, context }: Plan<Result>): Result {
    if (this.status === FAILED) throw failure(new Error(this.values[0] as string));
    if (this.status === CONFLICT) return { ok: false, reason: 'conflict' } as Result;
    if (this.status === DUPLICATE) return { ok: false, reason: 'duplicate' } as Result;
    const result = operation.decode(this.status !== REFUSED, this.values, context);
    return this.status === REPLAYED ? { ...result, replayed: true } : result;
  }
}

/** The error for a call whose rule raised, and was undone. */
function failure(cause: Error): RedatomError {
  const raised = /^REDATOM (\w+) (.*)/s.exec(cause.message);
  if (raised) return new RedatomError(raised[1] as ErrorCode, raised[2] as string);
  if (cause.message.includes('WRONGTYPE')) return new RedatomError('CORRUPT_STATE', cause.message, { cause });
  if (faultOf(cause) === 'denied')
    return new RedatomError('UNAVAILABLE', `${cause.message}; see \`redatom doctor\``);
  return scriptError(engineProgram(), cause);
}
