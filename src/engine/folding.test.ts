import fc from 'fast-check';
import { expect, it } from 'vitest';
import { times } from '../../test/support/async.js';
import { testAtom } from '../../test/support/atom.js';
import { useRedis } from '../../test/support/redis.js';

const redis = useRedis();

const withoutTimes = ({ ok, reason, remaining }) => ({ ok, reason, remaining });

const CALLS = {
  anonymous: ({ stock }) => stock.deduct({ items: { open: 1 } }),
  pair: ({ stock }) => stock.deduct({ items: { open: 2 } }),
  capped: ({ stock }) => stock.deduct({ buyer: 'ann', items: { capped: 1 } }),
  noBuyer: ({ stock }) => stock.deduct({ items: { capped: 1 } }),
  unknown: ({ stock }) => stock.deduct({ items: { missing: 1 } }),
  cart: ({ stock }) => stock.deduct({ buyer: 'bob', items: { open: 1, capped: 1 } }),
  refund: ({ stock }) => stock.refund({ buyer: 'ann', items: { capped: 1 } }),
  withId: ({ stock }) => stock.deduct({ id: 'once', items: { open: 1 } }),
  up: ({ seats }) => seats.add(1),
  down: ({ seats }) => seats.add(-1),
  upElsewhere: ({ other }) => other.add(1),
  read: ({ seats }) => seats.get(),
  visit: ({ api }) => api.consume('ann').then(withoutTimes),
  dearVisit: ({ api }) => api.consume('ann', { cost: 3 }).then(withoutTimes),
  tooDear: ({ api }) => api.consume('bob', { cost: 9 }).then(withoutTimes),
  otherVisit: ({ api }) => api.consume('bob').then(withoutTimes),
  order: ({ sale, stock, seats }) =>
    sale.atomically({
      a: seats.steps.add(1),
      b: seats.steps.add(1),
      c: stock.steps.deduct({ items: { open: 1 } }),
    }),
};

async function openShop(sale) {
  const stock = sale.stock('stock');
  await Promise.all([stock.set('open', 9), stock.set('capped', 5, { perBuyer: 3 })]);
  const [seats, other] = [sale.counter('seats', { min: 0, max: 6 }), sale.counter('other')];
  return { sale, stock, seats, other, api: sale.limiter('api', { limit: 8, per: '30d' }) };
}

const stateOf = ({ stock, seats, other }) =>
  Promise.all([stock.get('open'), stock.get('capped'), stock.audit(), seats.get(), other.get()]);

const { visit, dearVisit, tooDear, otherVisit } = CALLS;

it.each([
  [
    'of all kinds',
    Object.values(CALLS),
    ['insufficient', 'buyer-limit', 'above-max', 'below-min', 'limited', 'INVALID_ARGUMENT'],
  ],
  // A cost that can never fit makes the limiter's shortcut give up a batch that it has begun.
  ['to a limiter alone', [visit, dearVisit, tooDear, otherVisit], ['limited', 'too-costly']],
])('gives runs of equal calls %s the answers that they get one by one', async (_, kinds, reasons) => {
  const atom = testAtom(redis.url, { timeout: '30s' });
  const run = fc.tuple(fc.constantFrom(...kinds), fc.integer({ min: 1, max: 7 }));
  const outcomes = new Set();
  let count = 0;
  const property = fc.asyncProperty(fc.array(run, { maxLength: 10, size: 'max' }), async (runs) => {
    const together = await openShop(atom.scope(`together${count}`));
    const apart = await openShop(atom.scope(`apart${count++}`));
    const calls = runs.flatMap(([call, times]) => Array(times).fill(call));
    const make = (call, shop) => call(shop).catch(({ code }) => ({ reason: code }));

    const expected = [];
    for (const call of calls) expected.push(await make(call, apart));
    expect(await Promise.all(calls.map((call) => make(call, together)))).toEqual(expected);
    expect(await stateOf(together)).toEqual(await stateOf(apart));
    for (const result of expected) outcomes.add(result.reason);
  });
  await fc.assert(property, { numRuns: 80 });
  expect([...outcomes]).toEqual(expect.arrayContaining(reasons));
});

it.each([
  [
    'counter',
    (atom) => atom.counter('hits'),
    (hits) => hits.add(1_000_000),
    (hits) => hits.get(),
    'value',
    65_000_000,
  ],
  [
    'limiter',
    (atom) => atom.limiter('api', { limit: 99, per: '99d' }),
    (api) => api.consume('ann'),
    async (api) => (await api.peek('ann')).remaining,
    'remaining',
    34,
  ],
])('sends equal calls in a row to a %s once', async (_, open, call, read, field, atEnd) => {
  const object = open(testAtom(redis.url));
  await call(object);
  const received = async () =>
    Number(/total_net_input_bytes:(\d+)/.exec(await redis.send('INFO', 'stats'))[1]);
  const run = async (length) => {
    const before = await received();
    const results = await times(length, () => call(object));
    return { bytes: (await received()) - before, last: results.at(-1) };
  };
  const [few, many] = [await run(4), await run(60)];
  expect(many.bytes).toBeLessThan(few.bytes + 20);
  expect(many.last[field]).toBe(atEnd);
  expect(await read(object)).toBe(atEnd);
});

it.each([
  [15, 0],
  [16, 0],
  [300, 0],
  [40, 1],
])('logs each of %i equal sales and %i others, in the bytes of any other list', async (equal, others) => {
  const name = `sale${equal}`;
  const stock = testAtom(redis.url).stock(name);
  await stock.set('phone', 1000);
  const quantities = [...Array(equal).fill(1), ...Array(others).fill(2)];
  await Promise.all(quantities.map((phone) => stock.deduct({ items: { phone } })));

  const { entries } = await stock.log({ limit: 1000 });
  expect(entries.slice(1).map(({ items }) => items.phone)).toEqual(quantities);
  const repacksAlike = `
    for _, entry in ipairs(redis.call('XRANGE', KEYS[1], '-', '+')) do
      if cmsgpack.pack((cmsgpack.unpack(entry[2][2]))) ~= entry[2][2] then return 0 end
    end
    return 1`;
  const [log] = await redis.send('KEYS', `*:${name}:log`);
  expect(await redis.send('EVAL', repacksAlike, 1, log)).toBe(1);
});
