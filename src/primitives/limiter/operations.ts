import { linkLone } from '../../engine/library.js';
import { defineKind, defineOperation, type Operation } from '../../engine/operation.js';
import lua from './lua/limiter.lua';
import loneBucketLua from './lua/lone-bucket.lua';
import plainBucketLua from './lua/plain-bucket.lua';
import type { Policy, Rule } from './options.js';
import { decodeResult, type LimiterAdmission, type LimiterResult } from './results.js';

export const kind = defineKind('limiter', lua);

/** Stands for the kind in key names. There is a key for each client, so every byte of it counts. */
export const KEY_KIND = 'r';

/** The highest count that lua/format.lua stores as digits. */
const MOST_IN_DIGITS = 999_999;

function define<Result = LimiterResult>(rule: string, effect: 'read' | 'repeatable' | 'once', frees = false) {
  return defineOperation({
    lua,
    rule,
    effect,
    frees,
    decode: decodeResult as (...reply: Parameters<typeof decodeResult>) => Result,
  });
}

/** A second copy only charges twice, which errs toward refusing. */
const consume = define('consume', 'repeatable');
const consumePlainly = defineOperation({
  lua,
  shortcut: plainBucketLua,
  rule: 'consume',
  effect: 'repeatable',
  folds: true,
  lone: {
    program: linkLone(loneBucketLua),
    encode([cost], rules: readonly Rule[]) {
      const { units, period, burst, mostCount } = rules[0] as Rule;
      if ((cost as number) > burst || mostCount > MOST_IN_DIGITS) return undefined;
      return [`${units}`, `${period}`, `${burst}`, `${mostCount}`, `${cost}`];
    },
  },
  decode: decodeResult,
});
/** Here a second copy could start a penalty. */
const consumeOrBlock = define('consume', 'once');

export function consumeUnder({ rules, block }: Policy): Operation<LimiterResult, readonly Rule[]> {
  if (block > 0) return consumeOrBlock;
  const { algorithm, mostCount, period } = rules[0] as Rule;
  const plain = rules.length === 1 && algorithm === 'token-bucket' && mostCount * period < 2 ** 51;
  return plain ? consumePlainly : consume;
}

export const attempt = define('wait', 'repeatable');
export const peek = define('peek', 'read');
export const refund = define<LimiterAdmission>('refund', 'once');
export const reset = define<LimiterAdmission>('reset', 'once', true);

export interface Booking {
  readonly result: LimiterResult;
  /** Milliseconds until its turn. */
  readonly turn: number;
}

export const book = defineOperation({
  lua,
  rule: 'wait',
  effect: 'once',
  decode: (ok, values, rules: readonly Rule[]): Booking => ({
    result: decodeResult(ok, values, rules),
    turn: ok ? (values[2] as number) : 0,
  }),
});
