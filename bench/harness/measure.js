import { Contender } from './contender.js';
import { median } from './statistics.js';
import { judge } from './targets.js';
import { withServer } from './topologies.js';

/** Lengths, as shares of a round. */
const WARM_UP = 0.5;
const TRIAL = 0.3;
const TRIALS = 6;

/**
 * Warms up each set-up of one library, times them briefly in turn, and keeps the fastest. Each counts with its best
 * trial, because noise and a slow warm-up only take speed away, and a peer on its slower client would flatter us.
 */
async function pickFastest(candidates, seconds, signal) {
  const trial = {};
  for (const candidate of candidates) {
    signal.throwIfAborted();
    await candidate.round(seconds * WARM_UP);
  }
  for (let turn = 0; turn < TRIALS; turn++) {
    for (const candidate of candidates) {
      signal.throwIfAborted();
      const { opsPerSecond } = await candidate.round(seconds * TRIAL);
      trial[candidate.setup] = Math.max(trial[candidate.setup] ?? 0, opsPerSecond);
    }
  }
  const [contender, ...slower] = candidates.toSorted((a, b) => trial[b.setup] - trial[a.setup]);
  for (const candidate of slower) await candidate.close();
  return { contender, trial };
}

async function summarise({ contender, rounds, ...rest }) {
  const metrics = Object.keys(rounds[0] ?? {});
  return {
    name: contender.entrant.name,
    role: contender.entrant.role,
    setup: contender.setup,
    ...Object.fromEntries(metrics.map((metric) => [metric, median(rounds.map((round) => round[metric]))])),
    ...rest,
    rounds: rounds.map((round) => round.opsPerSecond),
    checkedCalls: await contender.check(),
  };
}

async function compete(row, groups, url, options) {
  const { profile, signal } = options;
  const opened = await Promise.allSettled(groups.flat().map((candidate) => candidate.open(url, profile)));
  for (const { reason } of opened) if (reason) throw reason;

  const entries = [];
  for (const candidates of groups) {
    const [first] = candidates;
    const memory = first.entrant.items && { bytesPerItem: await first.fill() };
    const picked = row.timed ? await pickFastest(candidates, options.seconds, signal) : { contender: first };
    entries.push({ ...picked, ...memory, rounds: [] });
  }
  for (let round = 0; row.timed && round < options.rounds; round++) {
    // The order alternates, so that a drift in the machine's speed favours nobody.
    for (const { contender, rounds } of round % 2 ? entries.toReversed() : entries) {
      signal.throwIfAborted();
      rounds.push(await contender.round(options.seconds * row.stretch));
    }
  }
  return Promise.all(entries.map(summarise));
}

/** Measures one row. A failed check, or any other error, comes back as `error`. */
export async function measure(row, options) {
  const { name, title, inFlight, processes, topology, shows } = row;
  const entrants = row.entrants.filter((entrant) => !options.only || entrant.name === options.only);
  const outcome = await withServer(topology, options.redis, async (server, url) => {
    const groups = entrants.map((entrant) => {
      const setups = entrant.setups.includes(options.setup) ? [options.setup] : entrant.setups;
      return setups.map((setup) => new Contender(server, row, entrant, setup));
    });
    try {
      const contenders = await compete(row, groups, url, options);
      return { contenders, targets: judge(row.targets, contenders) };
    } catch (error) {
      return { error: error.message };
    } finally {
      for (const contender of groups.flat()) await contender.close();
    }
  });
  return { name, title, inFlight, processes, topology, shows, ...outcome };
}
