// One of 10,000 buyers takes a unit and pays for it, and a shipping job is scheduled. Option: `ids`.
import assert from 'node:assert/strict';
import { isOk, loadScript, mapAll, names, openClient, openRedatom } from './clients.js';

const UNITS = 1e9;
const FUNDS = 1e9;
const PRICE = 499;
const DELAY = 86_400_000;
const buyers = names('buyer', 10_000);

export async function redatom(context) {
  const sale = (await openRedatom(context)).scope('sale');
  const stock = sale.stock('stock');
  const wallet = sale.ledger('wallet');
  const shipping = sale.queue('shipping');
  await stock.set('phone', UNITS);
  await wallet.open('shop');
  await mapAll(buyers, (buyer) => wallet.open(buyer, { balance: FUNDS }));
  const items = { phone: 1 };
  const later = { delay: DELAY };
  return {
    call(n) {
      const buyer = buyers[n % buyers.length];
      const steps = {
        stock: stock.steps.deduct({ buyer, items }),
        pay: wallet.steps.transfer({ from: buyer, to: 'shop', amount: PRICE }),
        ship: shipping.steps.add({ order: n }, later),
      };
      return sale.atomically(steps, context.ids && { id: `order-${n}` });
    },
    ok: isOk,
    async check(calls) {
      assert.equal((await stock.get('phone')).sold, calls);
      assert.equal(await wallet.balance('shop'), calls * PRICE);
      assert.equal((await shipping.counts()).delayed, calls);
    },
  };
}

const ORDER = `
local levels, bought, stockLog, balances, journal, jobs, schedule = unpack(KEYS)
local buyer, price, id, job, dueAt = unpack(ARGV)
if tonumber(redis.call('HGET', levels, 'available')) < 1 then return -1 end
if tonumber(redis.call('HGET', balances, buyer)) < tonumber(price) then return -2 end
local remaining = redis.call('HINCRBY', levels, 'available', '-1')
redis.call('HINCRBY', levels, 'sold', '1')
redis.call('HINCRBY', bought, buyer, '1')
redis.call('XADD', stockLog, '*', 'buyer', buyer, 'phone', '1')
redis.call('HINCRBY', balances, buyer, '-' .. price)
redis.call('HINCRBY', balances, 'shop', price)
redis.call('XADD', journal, '*', 'from', buyer, 'to', 'shop', 'amount', price)
redis.call('HSET', jobs, id, job)
redis.call('ZADD', schedule, dueAt, id)`;

const WITH_ID = `
local first = redis.call('GET', KEYS[8])
if first then return tonumber(first) end
${ORDER}
redis.call('SET', KEYS[8], remaining, 'EX', '86400')`;

/** The same writes, but for the receipt. */
export async function handMade(context) {
  const { send } = await openClient(context);
  const parts = ['levels', 'bought', 'stock-log', 'balances', 'journal', 'jobs', 'schedule'];
  const keys = parts.map((part) => `${context.prefix}:${part}`);
  const [levels, , , balances, , , schedule] = keys;
  await send(['hset', levels, 'available', String(UNITS)]);
  await mapAll(buyers, (buyer) => send(['hset', balances, buyer, String(FUNDS)]));
  const { ids, prefix } = context;
  const [, sha] = await loadScript(send, `${ids ? WITH_ID : ORDER}\nreturn remaining`, []);
  const start = ['evalsha', sha, ids ? '8' : '7', ...keys];
  const price = String(PRICE);
  return {
    call(n) {
      const job = JSON.stringify({ order: n });
      const words = [...start, buyers[n % buyers.length], price, String(n), job, String(Date.now() + DELAY)];
      if (ids) words.splice(start.length, 0, `${prefix}:order-${n}`);
      return send(words);
    },
    ok: (result) => result >= 0,
    async check(calls) {
      assert.equal(Number(await send(['hget', levels, 'sold'])), calls);
      assert.equal(Number(await send(['hget', balances, 'shop'])), calls * PRICE);
      assert.equal(await send(['zcard', schedule]), calls);
    },
  };
}
