import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createClient, createCluster, createSentinel } from '@redis/client';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { startTestRedis } from '../../test/support/redis.js';
import { findBinary } from './binary.js';
import { startRedis } from './index.js';

describe.concurrent('topologies', () => {
  it('starts a private server with the given password and arguments, and stops it', async () => {
    const password = 'p@ss "wörd"\n%/#\\';
    const redis = await startRedis({ password, args: ['--maxmemory', '64mb', '--loglevel', 'warning'] });
    const client = createClient({ url: redis.url, socket: { reconnectStrategy: false } });
    await client.on('error', () => {}).connect();
    expect(await client.configGet('maxmemory')).toEqual({ maxmemory: '67108864' });
    expect(await client.configGet('bind')).toEqual({ bind: '127.0.0.1' });
    expect(await client.configGet('requirepass')).toEqual({ requirepass: password });
    await Promise.all([redis.stop(), redis[Symbol.asyncDispose]()]);
    await expect(client.ping()).rejects.toThrow();
  });

  it('starts sentinels that name the primary', async () => {
    await using redis = await startRedis({ topology: 'sentinel' });
    const client = await createSentinel({ name: redis.name, sentinelRootNodes: redis.sentinels }).connect();
    expect(await client.set('a', '1')).toBe('OK');
    expect(client.getMasterNode().port).toBe(Number(new URL(redis.url).port));
    await client.destroy();
  });

  it('starts a Cluster that serves every shard and lists its replicas', async () => {
    await using redis = await startRedis({ topology: 'cluster', replicas: 1 });
    const client = await createCluster({ rootNodes: [{ url: redis.url }], useReplicas: true }).connect();
    expect([client.masters.length, client.replicas.length]).toEqual([3, 3]);
    expect(await Promise.all(['a', 'b', 'c'].map((key) => client.incr(key)))).toEqual([1, 1, 1]);
    client.destroy();
  });

  it.each(['sentinel', 'cluster'])('fails over with %s', { timeout: 60_000 }, async (topology) => {
    await using redis = await startTestRedis({ topology, replicas: 1, failureTimeout: 1000 });
    const [{ primary, replicas }] = redis.shards;
    await redis.send('SET', 'b', 'kept');
    expect(await primary.send('WAIT', 1, 20_000)).toBe(1);
    await primary.kill();
    await vi.waitFor(async () => expect(await replicas[0].currentRole()).toBe('primary'), 45_000);
    await vi.waitFor(async () => expect(await replicas[0].send('GET', 'b')).toBe('kept'), 10_000);
  });

  it('pauses a node, and restarts it on its port with its files', async () => {
    await using redis = await startTestRedis({ args: ['--appendonly', 'yes', '--appendfsync', 'always'] });
    await redis.send('SET', 'a', 1);
    redis.pause();
    const ping = redis.send('PING');
    const silence = new Promise((resolve) => setTimeout(resolve, 100, 'silence'));
    expect(await Promise.race([ping, silence])).toBe('silence');
    redis.resume();
    expect(await ping).toBe('PONG');
    const { pid } = redis.nodes[0];
    await redis.restart();
    expect(redis.nodes[0].pid).not.toBe(pid);
    expect(await redis.send('GET', 'a')).toBe('1');
  });

  it('moves to another port when it loses the race for one', async () => {
    const squatters = [];
    await using redis = await startTestRedis({
      async announce({ port }) {
        if (squatters.length === 2) return port;
        squatters.push(createServer().listen(port, '127.0.0.1'));
        await once(squatters.at(-1), 'listening');
        return port;
      },
    });
    expect(await redis.send('PING')).toBe('PONG');
    expect(squatters.map((squatter) => squatter.address().port)).not.toContain(redis.port);
    for (const squatter of squatters) squatter.close();
  });
});

describe('bad input', () => {
  afterEach(() => vi.unstubAllEnvs());

  function scratch() {
    const dir = mkdtempSync(join(tmpdir(), 'embedded-test-'));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    return dir;
  }

  it.each([
    [{ topology: 'ring' }, 'topology'],
    [{ replicas: 6 }, 'replicas'],
    [{ args: '--maxmemory 1mb' }, 'args'],
    [{ args: ['maxmemory', '1mb'] }, 'args'],
    [{ password: '' }, 'password'],
    [{ bin: '/no/such/server' }, 'bin'],
    [{ port: 6379 }, 'port'],
    [null, 'options'],
  ])('refuses %j', async (options, named) => {
    const error = { code: 'INVALID_ARGUMENT', message: expect.stringContaining(named) };
    await expect(startRedis(options)).rejects.toMatchObject(error);
  });

  it("reports the server's own complaint, and leaves no file", async () => {
    vi.stubEnv('TMPDIR', scratch());
    await expect(startRedis({ args: ['--no-such-setting', '1'] })).rejects.toThrow(/no-such-setting/);
    expect(readdirSync(tmpdir())).toEqual([]);
  });

  it('looks in REDIS_SERVER_BIN, then on PATH, then in the cache', () => {
    const dir = scratch();
    vi.stubEnv('PATH', join(dir, 'bin'));
    vi.stubEnv('XDG_CACHE_HOME', dir);
    vi.stubEnv('REDIS_SERVER_BIN', undefined);
    expect(findBinary).toThrow(/(apt|brew) install redis/);
    for (const name of ['redatom/redis-server', 'bin/valkey-server', 'bin/redis-server', 'own']) {
      const path = join(dir, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, '', { mode: 0o755 });
      if (name === 'own') vi.stubEnv('REDIS_SERVER_BIN', path);
      expect(findBinary()).toBe(path);
    }
  });
});
