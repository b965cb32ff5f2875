export const METRICS = {
  opsPerSecond: 'ops/s',
  p50Ms: 'p50 ms',
  p99Ms: 'p99 ms',
  worstMs: 'worst ms',
  nodeCpuUs: 'Node µs/op',
  redisCpuUs: 'Redis µs/op',
  scriptsPerOp: 'scripts/op',
  bytesPerItem: 'bytes/item',
  longestCpuMs: 'longest script, CPU ms',
  longestScriptMs: 'longest script, wall ms',
};

const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const figure = (value) => (value === undefined ? '' : threeDigits.format(value));

export const valueOfTarget = ({ value, ratio }) => `${figure(value)}${ratio ? 'x' : ''}`;

export function boundOfTarget({ atLeast, atMost, ratio }) {
  if (atLeast === undefined && atMost === undefined) return '';
  return `${atLeast === undefined ? '≤' : '≥'} ${atLeast ?? atMost}${ratio ? 'x' : ''}`;
}

export const nameWithSetup = ({ name, setup }) => (setup === 'default' ? name : `${name} (${setup})`);

export const describeSteal = ({ stolenPercent }) =>
  `The host took ${stolenPercent.toFixed(1)}% of the cores' time.`;

/** Lines of aligned cells: the first column to the left, the others to the right. */
export function columns(lines) {
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const pad = (cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]));
  return lines.map((line) => `  ${line.map(pad).join('  ')}`).join('\n');
}

function describeTarget(target) {
  const { metric, peer, met, aim } = target;
  const verdict = met === undefined ? '' : `; target ${boundOfTarget(target)} ${met ? 'met' : 'MISSED'}`;
  return `  ${METRICS[metric]}: ${valueOfTarget(target)}${peer ? ` of ${peer}` : ''}${verdict}${aim ? `; aim ${aim}x` : ''}`;
}

/** A measured row, for the terminal. */
export function describeRow({ name, title, skipped, error, shows, contenders, targets }) {
  const heading = `${name}: ${title}`;
  if (skipped) return `${heading}\n  skipped: ${skipped}\n`;
  if (error) return `${heading}\n  FAILED: ${error}\n`;
  const table = columns([
    ['', ...shows.map((metric) => METRICS[metric])],
    ...contenders.map((contender) => [
      nameWithSetup(contender),
      ...shows.map((metric) => figure(contender[metric])),
    ]),
  ]);
  return [heading, table, ...targets.map(describeTarget), ''].join('\n');
}
