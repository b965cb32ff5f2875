import { ours, peer, row, SPEED } from './harness/row.js';
import { cost, relativeCost, speed } from './harness/targets.js';

const IOREDIS = ['ioredis', 'ioredis, auto-pipelining'];
const CLIENTS = ['node-redis', ...IOREDIS];

const limiter = {
  workload: 'limiter',
  params: { keys: 10_000 },
  entrants: [ours(), peer('rate-limiter-flexible', 'flexible', CLIENTS)],
};
const order = { workload: 'order', entrants: [ours(), peer('hand-made script', 'handMade', CLIENTS)] };
const stock = { workload: 'stock', entrants: [ours(), peer('bare script', 'bareScript', CLIENTS)] };
const locks = [ours(), peer('redis-semaphore', 'semaphore', IOREDIS), peer('redlock', 'redlock', IOREDIS)];

const algorithm = (name, role) =>
  ours({ name: `redatom, ${name}`, role, items: 10_000, params: { algorithm: name } });

const script = (client) => ({
  workload: 'script',
  entrants: [ours({ setups: [client] }), peer('raw EVALSHA', 'raw', [client])],
  targets: [speed(0.9)],
});

export const rows = [
  row('limiter', 'Limiter, 10,000 keys', { ...limiter, targets: [speed(1.8, 4)] }),
  row('limiter-random', 'Limiter, 10,000 keys in random order', {
    ...limiter,
    params: { keys: 10_000, random: true },
  }),
  row('limiter-hot', 'Limiter, one key', { ...limiter, params: { keys: 1 }, targets: [speed(5, 15)] }),
  row('limiter-16', 'Limiter, 16 in flight', { ...limiter, inFlight: 16 }),
  row('limiter-1', 'Limiter, one call at a time', { ...limiter, inFlight: 1, targets: [speed(0.8, 1)] }),
  row('limiter-processes', 'Limiter, four processes of 64 in flight', {
    ...limiter,
    processes: 4,
    inFlight: 64,
  }),
  row('limiter-cluster', 'Limiter, three-node Cluster', {
    ...limiter,
    topology: 'cluster',
    targets: [speed(1.3)],
  }),
  row('limiter-delay', 'Limiter, link with 1 ms of delay', { ...limiter, topology: 'delayed' }),
  row('limiter-http', 'Limiter in Express, 256 sockets', {
    workload: 'http',
    params: { keys: 10_000 },
    entrants: [ours(), peer('rate-limit-redis', 'rateLimitRedis', CLIENTS)],
  }),
  row('limiter-memory', 'Limiter, memory per key', {
    workload: 'limiter-memory',
    entrants: [
      algorithm('token-bucket', 'ours'),
      ...['leaky-bucket', 'sliding-window', 'sliding-counter', 'fixed-window'].map((name) =>
        algorithm(name, 'shown'),
      ),
      { ...peer('rate-limiter-flexible', 'flexible', ['node-redis']), items: 10_000 },
    ],
    timed: false,
    shows: ['bytesPerItem'],
    targets: [relativeCost('bytesPerItem', 1.25)],
  }),

  row('lock', 'Lock and unlock', { workload: 'lock', entrants: locks, targets: [speed(2.5, 6)] }),
  row('lock-contention', 'One lock, 100 contenders in four processes', {
    workload: 'contention',
    entrants: locks,
    processes: 4,
    inFlight: 25,
    sampleEvery: 1,
    stretch: 3,
    shows: [...SPEED, 'worstMs'],
    targets: [speed(1), cost('scriptsPerOp', 3.5), relativeCost('worstMs', 0.2)],
  }),

  row('stock', 'Stock deduction', { ...stock, targets: [speed(1.5, 4)] }),
  row('stock-sold-out', 'Deduction when sold out', {
    ...stock,
    params: { soldOut: true },
    targets: [speed(2, 6)],
  }),
  row('stock-buyer', 'Deduction with a buyer and a cap', { ...stock, params: { buyers: 10_000 } }),
  row('stock-id', 'Deduction with an id', { ...stock, params: { ids: true } }),
  row('stock-16', 'Deduction, 16 in flight', { ...stock, inFlight: 16 }),
  row('stock-1', 'Deduction, one call at a time', { ...stock, inFlight: 1 }),
  row('stock-durability', 'Deduction confirmed by a replica', {
    workload: 'stock',
    topology: 'replicated',
    entrants: [
      ours({ params: { durability: { replicas: 1 } } }),
      peer('redatom without durability', 'redatom', ['default']),
    ],
    targets: [speed(0.6)],
  }),
  row('stock-watch', 'Deduction beside WATCH, 16 in flight', {
    workload: 'stock',
    inFlight: 16,
    entrants: [ours(), peer('WATCH and MULTI', 'watch', ['node-redis', 'ioredis'])],
  }),
  row('stock-incr', 'Deduction beside a plain INCR', {
    workload: 'stock',
    entrants: [ours(), peer('pipelined INCR', 'increment', CLIENTS)],
  }),

  row('order', 'Order: stock, payment and job', {
    ...order,
    targets: [speed(1.2, 3)],
  }),
  row('order-id', 'Order with an id', { ...order, params: { ids: true } }),

  row('queue', 'Delayed jobs, added and done', {
    workload: 'queue',
    entrants: [
      ours(),
      // With auto-pipelining, bee-queue's worker stops with jobs left.
      peer('bee-queue', 'bee', ['node-redis 3', 'ioredis']),
      peer('BullMQ', 'bull', CLIENTS),
    ],
    targets: [speed(3, 10)],
  }),
  row('queue-start', 'Idle worker, from due time to start', {
    workload: 'queue-start',
    inFlight: 1,
    entrants: [ours()],
    shows: ['p50Ms', 'p99Ms'],
    targets: [cost('p50Ms', 5)],
  }),

  row('leaderboard', 'Leaderboard, score and rank', {
    workload: 'leaderboard',
    params: { members: 10_000 },
    entrants: [ours(), peer('redis-rank', 'redisRank', IOREDIS)],
    targets: [speed(1.5)],
  }),

  row('script', 'Your own script, on node-redis', script('node-redis')),
  row('script-ioredis', 'Your own script, on ioredis', script('ioredis')),
];
