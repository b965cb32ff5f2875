import assert from 'node:assert/strict';
import { sum } from '../harness/statistics.js';
import { isOk, mapAll, names, openClient, openRedatom } from './clients.js';

export const ALLOWANCE = 1e9;

/** The user of call `n`. Taken in turn, the keys of a batch have the same history, which is the easier case. */
function userOf(users, { random }) {
  return random ? () => users[Math.floor(Math.random() * users.length)] : (n) => users[n % users.length];
}

/** Token buckets that never run dry, and together regain one token a second, so that the calls can be counted. */
export async function openBuckets(context) {
  const users = names('user', context.keys);
  const burst = ALLOWANCE / users.length;
  const limiter = (await openRedatom(context)).limiter('api', { limit: 1, per: users.length * 1000, burst });
  const opened = Date.now();

  async function check(calls) {
    const spent = sum(await mapAll(users, async (user) => burst - (await limiter.peek(user)).remaining));
    const regained = Math.ceil((Date.now() - opened) / 1000);
    assert(spent <= calls && spent >= calls - regained, `${calls} calls spent ${spent} tokens`);
  }
  return { limiter, users, check };
}

export async function redatom(context) {
  const { limiter, users, check } = await openBuckets(context);
  const user = userOf(users, context);
  return { call: (n) => limiter.consume(user(n)), ok: isOk, check };
}

export async function openFlexible(context, points) {
  const { RateLimiterRedis } = await import('rate-limiter-flexible');
  return new RateLimiterRedis({
    storeClient: (await openClient(context)).client,
    useRedisPackage: context.setup === 'node-redis',
    keyPrefix: context.prefix,
    points,
    duration: 86_400,
  });
}

export async function flexible(context) {
  const limiter = await openFlexible(context, ALLOWANCE);
  const users = names('user', context.keys);
  const user = userOf(users, context);
  return {
    call: (n) => limiter.consume(user(n)),
    ok: (result) => result.remainingPoints > 0,
    async check(calls) {
      assert.equal(
        sum(await mapAll(users, async (name) => (await limiter.get(name))?.consumedPoints ?? 0)),
        calls,
      );
    },
  };
}
