import { spawn } from './process.js';
import { quantile, sum } from './statistics.js';

/** One library in one set-up: its processes, and its own prefix on the server. */
export class Contender {
  #server;
  #row;
  #prefix;
  #processes = [];

  constructor(server, row, entrant, setup) {
    this.#server = server;
    this.#row = row;
    this.entrant = entrant;
    this.setup = setup;
  }

  async open(url, profile) {
    const { name, workload, processes, inFlight, params } = this.#row;
    const { entry, params: ownParams } = this.entrant;
    this.#prefix = await this.#server.claimPrefix();
    const context = { url, cluster: this.#server.cluster, prefix: this.#prefix, setup: this.setup, inFlight };
    this.#processes = Array.from({ length: processes }, (_, index) => {
      const file = `${[name, this.entrant.name, this.setup, index].join(' ').replace(/\W+/g, '-')}.cpuprofile`;
      const flags = profile ? ['--cpu-prof', `--cpu-prof-dir=${profile}`, `--cpu-prof-name=${file}`] : [];
      return spawn(new URL('child.js', import.meta.url), flags);
    });
    await this.#ask('open', { workload, entry, ...context, ...params, ...ownParams });
  }

  /** Stores the entrant's items, and gives the bytes that each takes. */
  async fill() {
    const { items } = this.entrant;
    await this.#ask('fill', items, 1);
    return (await this.#server.usage(this.#prefix)).bytes / items;
  }

  async round(seconds) {
    const { inFlight, sampleEvery, topology } = this.#row;
    const longestScript = topology === 'slowlog' ? await this.#server.watchSlowlog() : undefined;
    const before = await this.#server.counters();
    const parts = await this.#ask('run', { inFlight, seconds, sampleEvery });
    const after = await this.#server.counters();
    const calls = sum(parts.map((part) => part.calls));
    const latencies = Float64Array.from(parts.flatMap((part) => [...part.latencies])).sort();
    return {
      opsPerSecond: calls / Math.max(...parts.map((part) => part.seconds)),
      p50Ms: quantile(latencies, 0.5),
      p99Ms: quantile(latencies, 0.99),
      worstMs: quantile(latencies, 1),
      nodeCpuUs: sum(parts.map((part) => part.cpu)) / calls,
      redisCpuUs: (after.cpu - before.cpu) / calls,
      scriptsPerOp: (after.scripts - before.scripts) / calls,
      ...(longestScript && { longestScriptMs: await longestScript(), longestCpuMs: parts[0].longestCpuMs }),
    };
  }

  /** Throws unless Redis shows every call that was counted. */
  async check() {
    const calls = sum(await this.#ask('made'));
    await this.#ask('check', calls, 1);
    return calls;
  }

  async close() {
    await Promise.all(this.#processes.splice(0).map((child) => child.stop()));
    if (this.#prefix) await this.#server.removePrefix(this.#prefix);
    this.#prefix = undefined;
  }

  #ask(method, argument, most = Infinity) {
    const answers = this.#processes.slice(0, most).map((child) => child.ask(method, argument));
    return Promise.all(answers).catch((error) => {
      throw new Error(`${this.entrant.name} (${this.setup}): ${error.message}`);
    });
  }
}
