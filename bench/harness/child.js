// One process of one contender. A workload exports a function per contender, which sets it up and returns:
//   call(n, lane)  makes one call                  ok(result)    whether it went as it should
//   check(calls)   throws unless Redis shows that this many calls were done, by all processes together
// and where needed:
//   drain()        waits for work that outlives its call
//   fill(items)    stores that many items, if one call per item does not
//   run(options)   replaces the load loop
import { load } from './load.js';
import { serve } from './process.js';

let work;
let probe;
let made = 0;

async function run(options) {
  const cpu = process.cpuUsage();
  const start = performance.now();
  const from = { ...options, first: made };
  const { calls, latencies } = await (work.run ? work.run(from) : load(work, from));
  await work.drain?.();
  const seconds = (performance.now() - start) / 1000;
  const { user, system } = process.cpuUsage(cpu);
  made += calls;
  return { calls, latencies, seconds, cpu: user + system, longestCpuMs: await probe?.takeLongest() };
}

serve({
  async open({ workload, entry, probed, ...context }) {
    if (probed) probe = new (await import('./cpu-probe.js')).CpuProbe(context.url);
    work = await (await import(`../workloads/${workload}.js`))[entry]({ ...context, probe });
  },
  run,
  fill: (items) => (work.fill ? work.fill(items) : run({ inFlight: 256, calls: items })),
  made: () => made,
  check: (calls) => work.check(calls),
});
