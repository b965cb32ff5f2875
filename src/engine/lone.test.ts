import { describe, expect, it, vi } from 'vitest';
import { failure, testAtom } from '../../test/support/atom.js';
import { eventsOn } from '../../test/support/events.js';
import { startProxy } from '../../test/support/proxy.js';
import { useRedis } from '../../test/support/redis.js';
import { lonePrograms } from './library.js';

const redis = useRedis();
const RULE = { limit: 9, per: '9d' };

/** For each script call from now on, whether it is a lone one. */
function spyOnScripts(atom) {
  const evaluate = vi.spyOn(atom.home.engine.connection, 'evaluate');
  const isLone = ({ script }) => lonePrograms().some(({ sha, source }) => [sha, source].includes(script));
  return () => evaluate.mock.calls.map(([call]) => isLone(call));
}

describe('a call with a script of its own', () => {
  it('does nothing when it arrives after its deadline', async () => {
    await using proxy = await startProxy(redis.url);
    const api = testAtom(proxy.url, { prefix: 'late', timeout: '1s' }).limiter('api', RULE);
    await api.consume('ann');
    const held = proxy.holdNextRequest();
    held.then(proxy.refuse);
    await expect(api.consume('ann')).rejects.toMatchObject(failure('OUTCOME_UNKNOWN'));
    await new Promise((resolve) => setTimeout(resolve, 10));
    await (await held).deliver();
    const direct = testAtom(redis.url, { prefix: 'late' }).limiter('api', RULE);
    expect(await direct.peek('ann')).toMatchObject({ remaining: 8 });
  });

  it.each([-10_000, 10_000])(
    'is refused once, and then applied, if our clock is off by %d ms',
    async (skew) => {
      const atom = testAtom(redis.url);
      const api = atom.limiter('api', RULE);
      await api.consume('ann');
      atom.home.engine.courier.clockOffset += skew;
      const scripts = spyOnScripts(atom);
      expect(await api.consume('ann')).toMatchObject({ ok: true, remaining: 7 });
      expect(scripts()).toEqual([true, true]);
    },
  );

  it('loads its script again at once, which is no retry', async () => {
    const atom = testAtom(redis.url);
    const api = atom.limiter('api', RULE);
    await api.consume('ann');
    await redis.send('SCRIPT', 'FLUSH');
    const [scripts, retries] = [spyOnScripts(atom), eventsOn('redatom:retry')];
    expect(await api.consume('ann')).toMatchObject({ ok: true, remaining: 7 });
    expect([scripts(), retries]).toEqual([[true, true], []]);
  });

  it("goes to the engine's script, which is timed, while someone listens for slow scripts", async () => {
    const atom = testAtom(redis.url);
    const api = atom.limiter('api', RULE);
    await Promise.all([api.consume('ann'), api.consume('ann')]);
    eventsOn('redatom:slow-script');
    const scripts = spyOnScripts(atom);
    expect(await api.consume('ann')).toMatchObject({ remaining: 6 });
    expect(scripts()).toEqual([false]);
  });

  it('is sent though another is still under way', async () => {
    const api = testAtom(redis.url).limiter('api', RULE);
    // The engine learns at the second call that this is no Cluster.
    await api.consume('bob');
    await api.consume('ann');
    const first = api.consume('ann');
    await new Promise(process.nextTick);
    const results = await Promise.all([first, api.consume('ann')]);
    expect(results.map(({ remaining }) => remaining)).toEqual([7, 6]);
  });
});
