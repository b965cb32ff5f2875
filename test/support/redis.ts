import calculateSlot from 'cluster-key-slot';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { type Deployment, type DeploymentOptions, deploy } from '../../src/embedded/deployment.js';
import type { RedisNode } from '../../src/embedded/node.js';

type Argument = string | number | Buffer;

/** Real servers, with raw commands and faults. For a fault on another node, see the methods of `nodes`. */
export class TestRedis {
  #deployment: Deployment | undefined;

  async start(options?: DeploymentOptions) {
    this.#deployment = await deploy(options);
    return this;
  }

  get #running() {
    if (!this.#deployment) throw new Error('Redis has not started: use it inside a test or a hook');
    return this.#deployment;
  }

  get url() {
    return this.#running.url;
  }

  get port() {
    return this.#first.publicPort;
  }

  /** Primaries, then replicas, then sentinels. */
  get nodes() {
    return this.#running.nodes;
  }

  /** `{ primary, replicas }[]`, as they were at the start. */
  get shards() {
    return this.#running.shards;
  }

  get sentinels() {
    return this.#running.sentinels;
  }

  get name() {
    return this.#running.name;
  }

  get #first() {
    return this.nodes[0] as RedisNode;
  }

  /** A raw command with a RESP2 reply. It goes to the first primary, and follows MOVED and ASK. */
  send = async (...args: Argument[]) => {
    let reply = this.#first.send(...args);
    for (let hops = 0; ; hops++) {
      try {
        return await reply;
      } catch (error) {
        const [, kind, port] = /^(MOVED|ASK) \d+ .*:(\d+)$/.exec((error as Error).message) ?? [];
        if (!kind || hops === 5) throw error;
        const node = this.nodeAt(Number(port));
        const asking = kind === 'ASK' ? node.send('ASKING') : undefined;
        reply = Promise.all([asking, node.send(...args)]).then(([, value]) => value);
      }
    }
  };

  /** The node behind a port that a client was told. */
  nodeAt(port: number) {
    const node = this.nodes.find((node) => node.publicPort === port);
    if (!node) throw new Error(`No node has port ${port}`);
    return node;
  }

  /** The running nodes that are primaries now. It waits for a paused node. */
  async primaries() {
    const running = this.nodes.filter((node) => node.pid !== undefined);
    const roles = await Promise.all(running.map((node) => node.currentRole()));
    return running.filter((_, index) => roles[index] === 'primary');
  }

  /** The primary of a Cluster that owns a key or a slot number now. */
  async ownerOf(keyOrSlot: string | number) {
    const slot = typeof keyOrSlot === 'number' ? keyOrSlot : calculateSlot(keyOrSlot);
    const witness = this.nodes.find((node) => node.pid !== undefined) as RedisNode;
    const ranges = await witness.send<[number, number, [string, number]][]>('CLUSTER', 'SLOTS');
    const range = ranges.find(([first, last]) => first <= slot && slot <= last);
    if (!range) throw new Error(`No node owns slot ${slot}`);
    return this.nodeAt(range[2][1]);
  }

  /** The matching keys of all primaries, sorted. */
  async keys(pattern = '*') {
    const lists = (await this.primaries()).map((node) => node.send<string[]>('KEYS', pattern));
    return (await Promise.all(lists)).flat().sort();
  }

  /** Empties all primaries. */
  async flush() {
    await Promise.all((await this.primaries()).map((node) => node.send('FLUSHALL')));
  }

  // Faults on the first primary.
  kill = () => this.#first.kill();
  restart = () => this.#first.restart();
  pause = () => this.#first.pause();
  resume = () => this.#first.resume();

  stop = async () => this.#deployment?.stop();
  [Symbol.asyncDispose] = this.stop;
}

/** Servers for one test: `await using redis = await startTestRedis()`. */
export function startTestRedis(options?: DeploymentOptions) {
  return new TestRedis().start(options);
}

/** Servers for a test file or a `describe` block. Call it at the top; read `url` inside tests and hooks. */
export function useRedis(options?: DeploymentOptions) {
  const redis = new TestRedis();
  beforeAll(async () => {
    await redis.start(options);
  });
  afterAll(redis.stop);
  return redis;
}

/** Puts the server over its `maxmemory` until the test ends. */
export async function fillUp(redis: TestRedis) {
  await redis.send('CONFIG', 'SET', 'maxmemory', 1);
  onTestFinished(() => redis.send('CONFIG', 'SET', 'maxmemory', 0));
}
