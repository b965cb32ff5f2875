import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { times } from '../../../test/support/async.js';
import { failure, freshPrefix, testAtom } from '../../../test/support/atom.js';
import { setClock } from '../../../test/support/clock.js';
import { startProxy } from '../../../test/support/proxy.js';
import { useRedis } from '../../../test/support/redis.js';
import { Redlock } from '../../index.js';
import { CHOSEN, OFFERED } from './operations.js';

vi.mock('../../engine/lua/clock.lua', async (original) =>
  (await import('../../../test/support/clock.js')).controlledClock(await original()),
);

const servers = [useRedis(), useRedis(), useRedis()];
const heldOn = async (prefix, where = servers) =>
  (await Promise.all(where.map((redis) => redis.keys(`${prefix}:*:redlock:*`)))).flat().length;
const wipe = async (redis, prefix) => redis.send('DEL', ...(await redis.keys(`${prefix}:*:redlock:*`)));

/** Each hold's token on one server, and the token's stage. */
async function holdsOn(redis, prefix) {
  const [key = ''] = await redis.keys(`${prefix}:*:redlock:*`);
  const holders = "return (select(5, cmsgpack.unpack_limit(redis.call('GET', KEYS[1]), 4)))";
  const holds = key && (await redis.send('EVAL', holders, 1, key));
  return Array.isArray(holds) ? holds.map((hold) => [hold[4], hold[5]]) : [];
}

function connect(prefix = freshPrefix(), nodeTimeout = 5000) {
  const atoms = servers.map((redis) => testAtom(redis.url, { prefix }));
  return { prefix, atoms, redlock: new Redlock(atoms, { nodeTimeout }) };
}

/** Each server is reached through a proxy of its own. */
async function connectThroughProxies(prefix, nodeTimeout = 5000) {
  const proxies = await Promise.all(servers.map((redis) => startProxy(redis.url)));
  onTestFinished(() => Promise.all(proxies.map((proxy) => proxy.close())));
  const atoms = proxies.map(({ url }) => testAtom(url, { prefix, timeout: '1m' }));
  await Promise.all(atoms.map((atom) => atom.lock('warm').run(() => {})));
  onTestFinished(() => proxies.forEach((proxy) => void proxy.resume()));
  return { proxies, atoms, redlock: new Redlock(atoms, { nodeTimeout }) };
}

/** Lets a server answer a late attempt, and the calls that follow from the answer. */
async function drain(atom) {
  for (let i = 0; i < 3; i++) await atom.lock('answered').isLocked();
}

/** Its tokens are then higher than those of the other servers. */
async function putClockAhead(redis) {
  await setClock(redis, Date.now() + 3_600_000);
  onTestFinished(() => redis.send('DEL', 'test:clock'));
}

describe('Redlock', () => {
  it('lets one in at a time, with rising tokens, and leaves nothing behind', async () => {
    const prefix = freshPrefix();
    const locks = [0, 1, 2].map(() => connect(prefix).redlock.lock('a'));
    const tokens = [];
    let inside = 0;
    const work = async (lock) => {
      await lock.run(
        async ({ token }) => {
          expect(++inside).toBe(1);
          tokens.push(token);
          expect(await lock.run((nested) => nested.token)).toBe(token);
          expect(await lock.tryAcquire()).toBeNull();
          inside--;
        },
        { wait: '25s' },
      );
    };
    await Promise.all([...locks, ...locks, ...locks].map(work));
    expect(tokens).toEqual([...new Set(tokens)].sort((a, b) => a - b));
    await expect.poll(() => heldOn(prefix)).toBe(0);
  });

  it('succeeds at once with one server frozen, and fails with two, leaving nothing held', async () => {
    const { prefix, atoms } = connect();
    const patient = new Redlock(atoms, { nodeTimeout: '1h' }).lock('a');
    onTestFinished(() => Promise.all(servers.map((redis) => redis.resume())));
    await patient.run(() => {});
    // A hold that is still on one of the others would tie them.
    await Promise.all(atoms.map(drain));
    await servers[0].pause();
    const start = performance.now();
    expect(await patient.run((lease) => lease.extend())).toBe(true);
    expect(performance.now() - start).toBeLessThan(4000);
    await servers[1].pause();
    const lock = new Redlock(atoms, { nodeTimeout: 100 }).lock('a');
    await expect(lock.acquire({ wait: 300 })).rejects.toMatchObject(failure('UNAVAILABLE'));
    await expect(lock.tryAcquire()).rejects.toMatchObject(failure('UNAVAILABLE'));
    await expect.poll(() => heldOn(prefix, [servers[2]])).toBe(0);
    await Promise.all(servers.map((redis) => redis.resume()));
    await Promise.all(atoms.map((atom) => atom.lock('answered').isLocked()));
    await expect.poll(() => heldOn(prefix)).toBe(0);
  });

  it('waits for a server to break a tie, unless it has long been silent and the call can ask again', async () => {
    const prefix = freshPrefix();
    const { proxies, atoms, redlock } = await connectThroughProxies(prefix, 20_000);
    const leftovers = new Redlock([testAtom(servers[1].url, { prefix })]);
    for (const name of ['a', 'b', 'c']) await leftovers.lock(name, { lease: '1h' }).acquire();
    let skipped = 0;
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + skipped);
    onTestFinished(() => clock.mockRestore());

    proxies[0].silence();
    await redlock.lock('other').run(() => {});
    skipped += 20_000;
    const [once, waiting] = [redlock.lock('a').tryAcquire(), redlock.lock('b').acquire({ wait: 1 })];
    const refused = waiting.catch((error) => error.code);
    await Promise.all(atoms.slice(1).map(drain));
    proxies[0].resume();
    expect([(await once).live, await refused]).toEqual([true, 'LOCK_TIMEOUT']);

    await drain(atoms[0]);
    skipped += 20_000;
    proxies[0].delay(30);
    expect((await redlock.lock('c').acquire({ wait: 1 })).live).toBe(true);
  });

  it('keeps tokens rising when a grant runs out before the attempt has a majority', async () => {
    const prefix = freshPrefix();
    await putClockAhead(servers[0]);
    const [slow, rival] = [await connectThroughProxies(prefix, 20_000), connect(prefix)];
    await rival.atoms[2].close();
    for (const i of [0, 2]) slow.proxies[i].silence();
    const lease = slow.redlock.lock('a').acquire();
    await expect.poll(() => heldOn(prefix)).toBe(1);
    await wipe(servers[1], prefix);
    const between = await rival.redlock.lock('a').run(({ token }) => token);
    await setClock(servers[0], Date.now() + 3_601_000);
    slow.proxies[2].resume();
    await drain(slow.atoms[2]);
    slow.proxies[0].resume();
    expect((await lease).token).toBeGreaterThan(between);
  });

  it('renews on a majority, and is lost with it', async () => {
    const { prefix, redlock } = connect();
    const lock = redlock.lock('a', { lease: 900 });
    const lease = await lock.acquire();
    await expect.poll(() => heldOn(prefix)).toBe(3);
    await wipe(servers[0], prefix);
    await expect(lock.acquire({ wait: 1000 })).rejects.toMatchObject(failure('LOCK_TIMEOUT'));
    expect([lease.live, await lock.isLocked()]).toEqual([true, true]);
    await wipe(servers[1], prefix);
    await expect.poll(() => lease.signal.aborted).toBe(true);
    expect(await lease.release()).toBe(false);
    expect(() => lease.steps.held()).toThrow(expect.objectContaining(failure('CROSS_SLOT')));
  });

  it('keeps tokens rising when the server with the fastest clock drops out', async () => {
    const prefix = freshPrefix();
    await putClockAhead(servers[0]);
    const [before, after] = [connect(prefix), connect(prefix)];
    await before.atoms[2].close();
    await after.atoms[0].close();
    const first = await before.redlock.lock('a').run(({ token }) => token);
    expect(first).toBeGreaterThan((Date.now() + 3_000_000) * 1000);
    expect(await after.redlock.lock('a').run(({ token }) => token)).toBeGreaterThan(first);
  });

  it('re-enters by owner past its waiters, and ends them on abort, forced release and close', async () => {
    const { atoms, redlock } = connect();
    const lock = redlock.lock('a');
    await lock.acquire({ owner: 'me' });
    const controller = new AbortController();
    const [aborted, next, last] = [controller.signal, undefined, undefined].map((signal) =>
      lock.acquire({ signal }).catch((error) => error),
    );
    expect((await lock.acquire({ owner: 'me' })).live).toBe(true);
    controller.abort('stop');
    expect(await aborted).toBe('stop');
    expect(await lock.forceRelease()).toBe(true);
    expect((await next).live).toBe(true);
    await Promise.all(atoms.map((atom) => atom.close()));
    expect(await last).toMatchObject(failure('CLOSED'));
  });

  it('refuses anything but different Redatoms', () => {
    const atom = testAtom(servers[0].url);
    for (const atoms of [[], [atom, atom], [atom, atom.scope('s')], [servers[0].url], [null], atom]) {
      expect(() => new Redlock(atoms)).toThrow(expect.objectContaining(failure('INVALID_ARGUMENT')));
    }
  });
});

describe('a re-entry of a Redlock keeps the token', () => {
  it('when nested, though a server grants late and with a higher one', async () => {
    await putClockAhead(servers[2]);
    const { proxies, redlock } = await connectThroughProxies(freshPrefix());
    const lock = redlock.lock('a');
    proxies[2].silence();
    await lock.run(async ({ token }) => {
      proxies[1].silence();
      const nested = lock.run((lease) => lease.token);
      await new Promise(setImmediate);
      proxies[2].resume();
      expect(await nested).toBe(token);
    });
  });

  it('by owner, though the first to answer is a server that never had the hold', async () => {
    const prefix = freshPrefix();
    await putClockAhead(servers[2]);
    const holder = connect(prefix);
    await holder.atoms[2].close();
    const { token } = await holder.redlock.lock('a').acquire({ owner: 'me' });
    const { proxies, atoms, redlock } = await connectThroughProxies(prefix);
    proxies[1].silence();
    const again = redlock.lock('a').tryAcquire({ owner: 'me' });
    await expect.poll(async () => (await holdsOn(servers[2], prefix))[0]?.[1]).toBe(OFFERED);
    proxies[1].resume();
    expect((await again).token).toBe(token);
    // That server is corrected, and can stand in for another.
    await expect.poll(() => holdsOn(servers[2], prefix)).toEqual([[token, CHOSEN]]);
    await atoms[0].close();
    expect((await redlock.lock('a').tryAcquire({ owner: 'me' })).token).toBe(token);
  });

  it.each([
    ['were released', {}, (lease) => lease.release()],
    ['ran out', { lease: '2s', autoRenew: false }, () => {}],
  ])('but not from leases that reach a majority after they %s', async (_, terms, end) => {
    const prefix = freshPrefix();
    const lock = connect(prefix).redlock.lock('a');
    const [late, fresh] = await times(2, () => times(2, () => connectThroughProxies(prefix)));
    const first = await lock.acquire({ owner: 'me' });
    await expect.poll(() => heldOn(prefix)).toBe(3);
    for (const [i, { proxies, redlock }] of late.entries()) {
      proxies[i].silence();
      await end(await redlock.lock('a', terms).acquire({ owner: 'me' }));
    }
    await first.release();
    const between = await lock.run(({ token }) => token);
    await expect.poll(() => heldOn(prefix)).toBe(0);
    // Each late lease meets a new hold whose token is not yet settled.
    const leases = fresh.map(({ proxies, redlock }, i) => {
      for (const proxy of proxies) if (proxy !== proxies[i]) proxy.silence();
      return redlock.lock('a').acquire({ owner: 'me' });
    });
    await expect.poll(() => heldOn(prefix)).toBe(2);
    for (const [i, { proxies }] of late.entries()) proxies[i].resume();
    await Promise.all(late.map(({ atoms }, i) => drain(atoms[i])));
    for (const proxy of fresh.flatMap(({ proxies }) => proxies)) proxy.resume();
    for (const { token } of await Promise.all(leases)) expect(token).toBeGreaterThan(between);
  });

  it('though a run nests under a lease that was released by force', async () => {
    const lock = connect().redlock.lock('a');
    let successor = 0;
    const broken = async ({ token }) => {
      await lock.forceRelease();
      successor = (await lock.acquire({ owner: 'me' })).token;
      expect(await lock.run(async (nested) => (await nested.extend()) && nested.token)).toBe(token);
    };
    await expect(lock.run(broken, { owner: 'me' })).rejects.toMatchObject(failure('LOCK_LOST'));
    expect((await lock.acquire({ owner: 'me' })).token).toBe(successor);
  });

  it('but not from a hold that the owner left on a minority', async () => {
    const prefix = freshPrefix();
    const [first, second, third] = [connect(prefix), connect(prefix), await connectThroughProxies(prefix)];
    const lease = await first.redlock.lock('a').acquire({ owner: 'me' });
    await expect.poll(() => heldOn(prefix)).toBe(3);
    await first.atoms[2].close();
    await lease.release();
    const between = await second.redlock.lock('a').run(({ token }) => token);
    third.proxies[1].delay(30);
    expect((await third.redlock.lock('a').tryAcquire({ owner: 'me' })).token).toBeGreaterThan(between);
  });

  it('or gets a higher one for good, if the servers that answer differ', async () => {
    const prefix = freshPrefix();
    const [first, second] = [connect(prefix), connect(prefix)];
    await putClockAhead(servers[2]);
    await Promise.all([first.atoms[2], second.atoms[0]].map((atom) => atom.close()));
    const [earlier, later] = [first, second].map(({ redlock }) => redlock.lock('a'));
    const { token } = await earlier.acquire({ owner: 'me' });
    const raised = await later.acquire({ owner: 'me' });
    expect(raised.token).toBeGreaterThan(token);
    expect(await holdsOn(servers[1], prefix)).toEqual(Array(2).fill([raised.token, CHOSEN]));
    expect((await later.acquire({ owner: 'me' })).token).toBe(raised.token);
  });

  it('once it was raised, though the earlier lease then reaches another server and renews', async () => {
    const prefix = freshPrefix();
    const [first, second] = [await connectThroughProxies(prefix), connect(prefix)];
    await putClockAhead(servers[2]);
    first.proxies[2].silence();
    const earlier = await first.redlock.lock('a').acquire({ owner: 'me' });
    await second.atoms[0].close();
    const { token } = await second.redlock.lock('a').acquire({ owner: 'me' });
    first.proxies[2].resume();
    await earlier.extend();
    await drain(first.atoms[2]);
    expect((await first.redlock.lock('a').acquire({ owner: 'me' })).token).toBe(token);
  });

  it('and each renewal carries it, for a server that has missed it', async () => {
    const prefix = freshPrefix();
    const lease = await connect(prefix).redlock.lock('a').acquire({ owner: 'me' });
    await expect.poll(async () => (await holdsOn(servers[2], prefix))[0]?.[0]).toBe(lease.token);
    await lease.extend();
    await expect.poll(() => holdsOn(servers[2], prefix)).toEqual([[lease.token, CHOSEN]]);
  });

  it('or gets a higher one within a short lease, while the server that could tell is frozen', async () => {
    const prefix = freshPrefix();
    const [holder, other] = [connect(prefix), await connectThroughProxies(prefix, '1h')];
    await holder.atoms[2].close();
    const { token } = await holder.redlock.lock('a').acquire({ owner: 'me' });
    other.proxies[0].silence();
    const lease = await other.redlock.lock('a', { lease: '3s' }).tryAcquire({ owner: 'me' });
    expect(lease.token).toBeGreaterThan(token);
  });

  it('when the tasks of one owner try at once, with a server frozen', async () => {
    const { proxies, redlock } = await connectThroughProxies(freshPrefix());
    proxies[0].silence();
    const leases = await times(5, () => redlock.lock('a').tryAcquire({ owner: 'me' }));
    expect(leases.map(({ token }) => token)).toEqual(Array(5).fill(leases[0].token));
  });

  it('in whatever order the servers hear and answer', async () => {
    const prefix = freshPrefix();
    const clients = await times(3, () => connectThroughProxies(prefix));
    const proxies = clients.flatMap((client) => client.proxies);
    const delays = fc.array(fc.constantFrom(0, 2, 6), { minLength: 9, maxLength: 9 });
    let round = 0;
    const property = fc.asyncProperty(delays, async (ms) => {
      for (const [i, proxy] of proxies.entries()) proxy.delay(ms[i]);
      const name = `${round++}`;
      const locks = clients.map(({ redlock }) => redlock.lock(name));
      const leases = await Promise.all(locks.map((lock) => lock.acquire({ owner: 'me', wait: '25s' })));
      const nested = await locks[0].run(() => locks[0].run(({ token }) => token), { owner: 'me' });
      expect(leases.map(({ token }) => token)).toEqual([nested, nested, nested]);
      await Promise.all(leases.map((lease) => lease.release()));
      // Releases may still be on their way to some servers, so the owner can find itself still there.
      const again = await locks[1].run(({ token }) => token, { owner: 'me' });
      expect(again).toBeGreaterThanOrEqual(nested);
      expect(await locks[2].run(({ token }) => token)).toBeGreaterThan(again);
    });
    await fc.assert(property, { numRuns: 12, endOnFailure: true });
  });
});
