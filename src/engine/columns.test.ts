import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { times } from '../../test/support/async.js';
import { failure, testAtom } from '../../test/support/atom.js';
import { setClock } from '../../test/support/clock.js';
import { fillUp, useRedis } from '../../test/support/redis.js';

vi.mock('./lua/clock.lua', async (original) =>
  (await import('../../test/support/clock.js')).controlledClock(await original()),
);

// Columns are invisible by design, so a test has to count their rows.
vi.mock('./lua/columns.lua', async (original) => {
  const { default: lua } = await original();
  const count = (field) => `redis.call('HINCRBY', 'test:rows', '${field}', rows)`;
  const source = lua.source
    .replace(/step\.replies, rows = .*/, `$& ${count('decided')}`)
    .replace('function columns.apply(row, rows, replies, n)', `$& ${count('applied')}`);
  return { default: { ...lua, source } };
});

const redis = useRedis();

async function rowsOf(work) {
  await redis.send('DEL', 'test:rows');
  const results = await work();
  const [decided, applied] = (await redis.send('HMGET', 'test:rows', 'decided', 'applied')).map(Number);
  return { results, decided, applied };
}

const BUYERS = ['ann', 'bob', 'cy', 'di', 'ed'];
const ACCOUNTS = [...BUYERS, 'shop', 'full'];

const deduct = ({ stock }, { buyer, sku, quantity, anonymous }) =>
  stock.steps.deduct({ buyer: anonymous ? undefined : buyer, items: { [sku]: quantity } });
const pay = ({ wallet }, { buyer, to, amount }) =>
  wallet.steps.transfer({ from: buyer, to: to === buyer ? 'shop' : to, amount });
const ship = ({ shipping }, { buyer, size, delay }) =>
  shipping.steps.add({ buyer, note: 'é'.repeat(size) }, { delay });
const reward = ({ points }, { buyer, amount }) => points.steps.deposit({ to: buyer, amount, memo: buyer });
const spend = ({ points }, { to, amount }) => points.steps.withdraw({ from: to, amount });
const count = ({ orders }) => orders.steps.add(1);
const payOnce = ({ wallet }, { buyer }) =>
  wallet.steps.transfer({ id: buyer, from: buyer, to: 'shop', amount: 1 });

const SHAPES = [
  [deduct, pay, ship],
  [ship, pay, deduct],
  [reward, deduct],
  [pay, spend, ship],
  // None of these may run in columns.
  [pay],
  [pay, deduct, pay],
  [deduct, count],
  [deduct, payOnce],
];

const rarely = (usual, ...others) =>
  fc.oneof({ arbitrary: usual, weight: 30 }, { arbitrary: fc.constantFrom(...others), weight: 1 });
const order = fc.record({
  buyer: rarely(fc.constantFrom(...BUYERS), 'stranger'),
  sku: rarely(fc.constantFrom('open', 'open', 'open', 'capped'), 'missing', 'scarce'),
  anonymous: rarely(fc.constant(false), true),
  quantity: fc.integer({ min: 1, max: 3 }),
  to: rarely(fc.constantFrom('shop', 'shop', 'ann'), 'nobody', 'full'),
  amount: rarely(fc.integer({ min: 1, max: 40 }), 900),
  size: rarely(fc.constant(0), 300),
  delay: fc.constantFrom(0, 0, 5),
});
const run = fc.tuple(fc.constantFrom(...SHAPES), fc.array(order, { maxLength: 30, size: 'max' }));

async function openShop(sale) {
  const [stock, wallet, points] = [sale.stock('stock'), sale.ledger('wallet'), sale.ledger('points')];
  await Promise.all([
    stock.set('open', 90),
    stock.set('capped', 50, { perBuyer: 5 }),
    stock.set('scarce', 2),
    ...[wallet, points].flatMap((ledger) => [
      ...BUYERS.map((buyer, i) => ledger.open(buyer, { balance: 150 + 100 * i, overdraft: i ? 0 : 50 })),
      ledger.open('shop', { balance: 200 }),
      ledger.open('full', { balance: 2 ** 53 - 20 }),
    ]),
  ]);
  return { sale, stock, wallet, points, shipping: sale.queue('shipping'), orders: sale.counter('orders') };
}

const place = (shop, shape, order) =>
  shop.sale.atomically(Object.fromEntries(shape.map((step, i) => [`s${i}`, step(shop, order)])));

/** Generated job ids differ between queues, and cursors between batches. */
const comparable = (value) =>
  JSON.parse(JSON.stringify(value, (key, item) => (['id', 'cursor', 'at'].includes(key) ? 0 : item)));

async function stateOf({ stock, wallet, points, shipping }) {
  return comparable({
    levels: await Promise.all(['open', 'capped', 'scarce'].map((sku) => stock.get(sku))),
    balances: await Promise.all(ACCOUNTS.flatMap((name) => [wallet.balance(name), points.balance(name)])),
    logs: await Promise.all([stock, wallet, points].map((object) => object.log({ limit: 1000 }))),
    audits: await Promise.all([stock, wallet, points].map((object) => object.audit())),
    jobs: (await shipping.poll({ limit: 500 })).map(({ data, dueAt }) => ({ data, dueAt })),
  });
}

it('gives runs of like transactions the answers, logs and jobs that they get one by one', async () => {
  const atom = testAtom(redis.url, { timeout: '30s' });
  const outcomes = new Set();
  let now = Date.now();
  let runs = 0;
  const property = fc.asyncProperty(fc.array(run, { minLength: 1, maxLength: 4 }), async (script) => {
    await setClock(redis, now);
    const together = await openShop(atom.scope(`together${runs}`));
    const apart = await openShop(atom.scope(`apart${runs++}`));
    const calls = script.flatMap(([shape, orders]) =>
      orders.map((order) => (shop) => place(shop, shape, order).catch(({ code }) => ({ reason: code }))),
    );

    const expected = [];
    for (const call of calls) expected.push(await call(apart));
    expect(comparable(await Promise.all(calls.map((call) => call(together))))).toEqual(comparable(expected));
    now += 5;
    await setClock(redis, now);
    expect(await stateOf(together)).toEqual(await stateOf(apart));
    for (const result of expected) outcomes.add(result.reason);
  });
  await fc.assert(property, { numRuns: 120 });
  await redis.send('DEL', 'test:clock');
  const reasons = ['insufficient', 'buyer-limit', 'unknown-sku', 'unknown-account', 'overflow', 'duplicate'];
  expect([...outcomes]).toEqual(expect.arrayContaining([undefined, 'INVALID_ARGUMENT', ...reasons]));
}, 60_000);

const PLAIN = { sku: 'open', quantity: 1, to: 'shop', amount: 1, size: 0, delay: 0 };

it('tells each transaction of a run the id of its own job', async () => {
  const shop = await openShop(testAtom(redis.url).scope('sale'));
  const buyerOf = (i) => BUYERS[i % 5];
  const orders = await times(40, (i) => place(shop, SHAPES[0], { ...PLAIN, buyer: buyerOf(i) }));
  const jobs = await shop.shipping.poll({ limit: 100 });
  expect(jobs.map(({ id, data }) => [id, data.buyer])).toEqual(
    orders.map(({ results }, i) => [results.s2.id, buyerOf(i)]),
  );
});

describe('a run of orders', () => {
  async function open(options) {
    const shop = await openShop(testAtom(redis.url, options).scope('sale'));
    await shop.shipping.add('first', { delay: '1h' });
    return shop;
  }
  const buy = (shop, order) => place(shop, SHAPES[0], { ...PLAIN, buyer: 'ed', ...order });

  it.each([
    [4, 0],
    [5, 5],
    [60, 60],
  ])('of %i has %i in columns', async (count, applied) => {
    const shop = await open();
    expect(await rowsOf(() => times(count, () => buy(shop)))).toMatchObject({ applied });
  });

  it.each([
    [55, 10],
    [56, 9],
  ])('of %i each, from a balance of 550, pays %i times', async (amount, paid) => {
    const shop = await open();
    expect(await rowsOf(() => times(12, () => buy(shop, { amount })))).toMatchObject({ applied: paid });
    expect(await shop.wallet.balance('ed')).toBe(550 - amount * paid);
  });

  it('refuses a payment of one more than the balance', async () => {
    const shop = await open();
    const results = await times(10, (i) => buy(shop, { amount: i === 9 ? 542 : 1 }));
    expect(results[9]).toMatchObject({ ok: false, reason: 'insufficient' });
    expect(await shop.wallet.balance('ed')).toBe(541);
  });

  it('does not go through its deductions again at each refused payment', async () => {
    const shop = await open();
    const { decided } = await rowsOf(() => times(80, (i) => buy(shop, { amount: i % 7 ? 1 : 900 })));
    expect(decided).toBeGreaterThan(0);
    expect(decided).toBeLessThanOrEqual(4 * 80);
  });

  it('ends where the next orders are on other objects', async () => {
    const shop = await open();
    await times(20, (i) => buy(i < 10 ? shop : { ...shop, wallet: shop.points }));
    expect(await Promise.all([shop.wallet.balance('ed'), shop.points.balance('ed')])).toEqual([540, 540]);
  });

  it('sees two handles with different options as one object', async () => {
    const shop = await open();
    const twin = shop.sale.ledger('wallet', { remember: '1h' });
    const payTwice = [pay, (_, order) => pay({ wallet: twin }, order)];
    const results = await times(10, () => place(shop, payTwice, { buyer: 'ed', to: 'shop', amount: 50 }));
    expect(results.filter(({ ok }) => ok)).toHaveLength(5);
    expect(await shop.wallet.balance('ed')).toBe(50);
  });

  it('keeps the data of large jobs apart from their records', async () => {
    const shop = await open({ prefix: 'large' });
    await times(20, (i) => buy(shop, { size: i === 10 ? 300 : 0 }));
    const fields = await redis.send('HKEYS', 'large:{sale}:queue:shipping');
    expect(fields.filter((field) => field.startsWith('data:'))).toHaveLength(1);
  });

  it('makes its jobs due at the time given', async () => {
    const shop = await open();
    const at = (i) => 4e12 + i;
    const shipAt = ({ shipping }, { i }) => shipping.steps.add(i, { at: at(i) });
    const { results, applied } = await rowsOf(() =>
      times(10, (i) => place(shop, [pay, shipAt], { ...PLAIN, buyer: 'ed', i })),
    );
    expect(applied).toBe(10);
    expect(results.map(({ results }) => results.s1.dueAt)).toEqual(await times(10, at));
  });

  it('wakes the workers that would sleep past its jobs', async () => {
    const shop = await open({ prefix: 'idle' });
    await redis.send('HSET', 'idle:{sale}:queue:shipping', 'alarm', 4e12);
    await redis.send('CONFIG', 'RESETSTAT');
    expect(await rowsOf(() => times(10, () => buy(shop)))).toMatchObject({ applied: 10 });
    expect(await redis.send('INFO', 'commandstats')).toMatch(/publish:calls=1,/);
  });

  it('changes nothing on a full server', async () => {
    const shop = await open();
    await fillUp(redis);
    const errors = await times(20, () => buy(shop).catch((error) => error));
    expect(errors).toMatchObject(Array(20).fill(failure('UNAVAILABLE')));
    expect(await shop.wallet.balance('ed')).toBe(550);
  });
});

it.each([
  ['stock:stock:buyers', '4:open:cy', 6],
  ['ledger:wallet', 'balance:cy', 6],
  ['stock:stock', 'sold:open', 30],
  ['queue:shipping', 'ticket', 30],
])('fails only the transactions of a run that meet an unreadable %s %s', async (name, field, failing) => {
  const prefix = `corrupt-${field.replaceAll(':', '-')}`;
  const shop = await openShop(testAtom(redis.url, { prefix }).scope('sale'));
  await shop.shipping.add('first');
  await redis.send('HSET', `${prefix}:{sale}:${name}`, field, 'junk');
  const buyerOf = (i) => (i >= 12 && i < 18 ? 'cy' : 'ann');
  const settled = await Promise.allSettled(
    Array.from({ length: 30 }, (_, i) => place(shop, SHAPES[0], { ...PLAIN, buyer: buyerOf(i) })),
  );
  const errors = settled.flatMap(({ reason }) => reason ?? []);
  expect(errors).toMatchObject(Array(failing).fill(failure('CORRUPT_STATE')));
  expect(await shop.wallet.balance('shop')).toBe(230 - failing);
  expect((await shop.shipping.counts()).due).toBe(31 - failing);
});

it('takes the most values that steps can have, in one transaction and in a batch of them', async () => {
  const shop = await openShop(testAtom(redis.url, { timeout: '30s' }).scope('sale'));
  const skus = Array.from({ length: 20 }, (_, i) => `sku${i}`);
  await Promise.all(skus.map((sku) => shop.stock.set(sku, 100)));
  const items = Object.fromEntries(skus.map((sku) => [sku, 1]));
  const carts = Array.from({ length: 100 }, (_, i) => () => shop.stock.steps.deduct({ id: `${i}`, items }));
  const orders = await Promise.all([
    place(shop, carts, {}),
    ...Array.from({ length: 40 }, () => place(shop, Array(100).fill(reward), { buyer: 'ann', amount: 1 })),
  ]);
  expect(orders.filter(({ ok }) => ok)).toHaveLength(41);
  expect(await shop.stock.get('sku19')).toMatchObject({ available: 0 });
  expect(await shop.points.balance('ann')).toBe(4150);
});
