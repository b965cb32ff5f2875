// Whether time per call and memory per item stay flat at ten times the items, and what calls leave behind.
import { describeRow } from './harness/format.js';
import { measure } from './harness/measure.js';
import { ours, row } from './harness/row.js';
import { cost, relativeCost, speed } from './harness/targets.js';
import { describeRetention, measureRetention } from './retention.js';

function tenfold(workload, title, noun, fewer, least) {
  const holding = (items, role) =>
    ours({ name: `${items.toLocaleString('en')} ${noun}`, role, items, params: { [noun]: items } });
  return row(`scale-${noun}`, title, {
    workload,
    topology: 'slowlog',
    params: { probed: true },
    entrants: [holding(10 * fewer, 'ours'), holding(fewer, 'peer')],
    shows: ['opsPerSecond', 'nodeCpuUs', 'redisCpuUs', 'bytesPerItem', 'longestCpuMs', 'longestScriptMs'],
    // Larger tables miss the processor's cache more often, so flat is not quite 1.
    targets: [speed(least), relativeCost('bytesPerItem', 1.25), cost('longestCpuMs', 5)],
  });
}

const ROWS = [
  tenfold('limiter', 'Limiter', 'keys', 10_000, 0.7),
  tenfold('stock', 'Deduction with a cap', 'buyers', 10_000, 0.7),
  tenfold('queue', 'Jobs added and done, beside a backlog', 'jobs', 100_000, 0.5),
  tenfold('leaderboard', 'Leaderboard', 'members', 100_000, 0.5),
];

export async function run(options, print) {
  const rows = [];
  for (const row of ROWS) {
    options.signal.throwIfAborted();
    rows.push(await measure(row, options));
    print(describeRow(rows.at(-1)));
  }
  const retention = await measureRetention(options);
  print(describeRetention(retention));
  const failed = rows.filter((row) => row.error).map((row) => row.name);
  return { rows, retention, failures: [...failed, ...(retention.failures ?? [])] };
}
