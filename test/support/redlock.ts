import { onTestFinished } from 'vitest';
import { Redlock } from '../../src/index.js';
import { freshPrefix, testAtom } from './atom.js';
import { setClock } from './clock.js';
import { startProxy } from './proxy.js';
import { useRedis } from './redis.js';

/** Three servers for the test file that imports this. */
export const servers = [useRedis(), useRedis(), useRedis()];
export const heldOn = async (prefix, where = servers) =>
  (await Promise.all(where.map((redis) => redis.keys(`${prefix}:*:redlock:*`)))).flat().length;
export const wipe = async (redis, prefix) =>
  redis.send('DEL', ...(await redis.keys(`${prefix}:*:redlock:*`)));

/** Each hold's token on one server, and the token's stage. */
export async function holdsOn(redis, prefix) {
  const [key = ''] = await redis.keys(`${prefix}:*:redlock:*`);
  const holders = "return (select(5, cmsgpack.unpack_limit(redis.call('GET', KEYS[1]), 4)))";
  const holds = key && (await redis.send('EVAL', holders, 1, key));
  return Array.isArray(holds) ? holds.map((hold) => [hold[4], hold[5]]) : [];
}

export function connect(prefix = freshPrefix(), nodeTimeout = 5000) {
  const atoms = servers.map((redis) => testAtom(redis.url, { prefix }));
  return { prefix, atoms, redlock: new Redlock(atoms, { nodeTimeout }) };
}

/** Each server is reached through a proxy of its own. */
export async function connectThroughProxies(prefix, nodeTimeout = 5000) {
  const proxies = await Promise.all(servers.map((redis) => startProxy(redis.url)));
  onTestFinished(() => Promise.all(proxies.map((proxy) => proxy.close())));
  const atoms = proxies.map(({ url }) => testAtom(url, { prefix, timeout: '1m' }));
  await Promise.all(atoms.map((atom) => atom.lock('warm').run(() => {})));
  onTestFinished(() => proxies.forEach((proxy) => void proxy.resume()));
  return { proxies, atoms, redlock: new Redlock(atoms, { nodeTimeout }) };
}

/** Lets a server answer a late attempt, and the calls that follow from the answer. */
export async function drain(atom) {
  for (let i = 0; i < 3; i++) await atom.lock('answered').isLocked();
}

/** Its tokens are then higher than those of the other servers. */
export async function putClockAhead(redis) {
  await setClock(redis, Date.now() + 3_600_000);
  onTestFinished(() => redis.send('DEL', 'test:clock'));
}
