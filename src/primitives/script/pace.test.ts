import { describe, expect, it } from 'vitest';
import { times } from '../../../test/support/async.js';
import { testAtom } from '../../../test/support/atom.js';
import { useRedis } from '../../../test/support/redis.js';
import { Pace } from './pace.js';

const redis = useRedis();

/** Hands `count` replies to callers, the first of whom asks for a write as node-redis does. */
async function burst(pace, count, inFlight = count) {
  const events = [];
  await times(count, async (index) => {
    await undefined;
    await pace.admit(inFlight);
    events.push(index);
    if (index === 0) setImmediate(() => events.push('write'));
  });
  await new Promise(setImmediate);
  return events.join(' ');
}

describe('a burst of replies', () => {
  it('lets the calls that follow its first half be written before its second', async () => {
    const pace = new Pace();
    expect(await burst(pace, 10)).toBe('0 1 2 3 4 write 5 6 7 8 9');
    expect(await burst(pace, 9)).toBe('0 1 2 3 4 write 5 6 7 8');
  });

  it('passes whole when it is small, or at most half of what is in flight', async () => {
    const pace = new Pace();
    expect(await burst(pace, 7)).toBe('0 1 2 3 4 5 6 write');
    expect(await burst(pace, 5, 10)).toBe('0 1 2 3 4 write');
  });

  it('gives no error before the replies that came ahead of it', async () => {
    const sell = testAtom(redis.url).script("return ARGV[1] == '9' and redis.error_reply('SOLD_OUT') or 1");
    await sell.run([], [0]);
    const settled = [];
    await times(10, (index) =>
      sell.run([], [index]).then(
        () => settled.push(index),
        (error) => settled.push(error.reply),
      ),
    );
    expect(settled).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 'SOLD_OUT']);
  });

  it('settles in the order of the calls, and before close() does', async () => {
    const atom = testAtom(redis.url);
    const add = atom.script("return redis.call('INCR', KEYS[1])");
    await add.run(['count']);
    const settled = [];
    for (let i = 0; i < 2000; i++) add.run(['count']).then((count) => settled.push(count));
    await atom.close();
    expect(settled).toEqual(Array.from({ length: 2000 }, (_, i) => i + 2));
  });
});
