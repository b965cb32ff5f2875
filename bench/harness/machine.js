import { readFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem, type } from 'node:os';
import { sum } from './statistics.js';

/** The cores' ticks since boot: all of them, and those in which the host ran something else. */
function ticksOf(procStat) {
  const ticks = procStat.split(/\s+/, 9).slice(1).map(Number);
  return { all: sum(ticks), stolen: ticks[7] };
}

const stolenPercent = (from, to) => (100 * (to.stolen - from.stolen)) / (to.all - from.all);

/** Gives a function that describes the machine, and on Linux how much of its time the host has taken since. */
export function watchMachine() {
  const read = () => process.platform === 'linux' && ticksOf(readFileSync('/proc/stat', 'utf8'));
  const start = read();
  return () => ({
    cpu: cpus()[0]?.model,
    cores: availableParallelism(),
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    system: `${type()} ${process.arch}`,
    ...(start && { stolenPercent: stolenPercent(start, read()) }),
  });
}
