import {
  boundOfTarget,
  describeSteal,
  figure,
  METRICS,
  nameWithSetup,
  valueOfTarget,
} from '../harness/format.js';

/** The first `words` columns hold text, and the others figures. */
function table(words, head, lines) {
  const rule = head.map((_, column) => (column < words ? '---' : '--:'));
  return [head, rule, ...lines].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

const measured = (rows) => rows.filter((row) => row.contenders);
const label = ({ title, name }) => `${title} (\`${name}\`)`;

function conditions({ machine, versions }, server) {
  const { cpu, cores, memoryGiB, system } = machine;
  const steal = 'stolenPercent' in machine ? ` ${describeSteal(machine)}` : '';
  return `Measured on ${cores} cores of ${cpu} with ${memoryGiB} GiB (${system}), Node ${versions.node}, ${server} and redatom ${versions.redatom}.${steal}`;
}

const roundsOf = ({ rounds, seconds }) => `Each figure is the median of ${rounds} rounds of ${seconds} s.`;

function targetTable(rows, sides = ['Best peer', 'redatom', 'Peer']) {
  const lines = rows.flatMap((row) =>
    row.targets.map((target, index) => {
      const of = (contender) => figure(contender?.[target.metric]);
      return [
        index === 0 ? label(row) : '',
        METRICS[target.metric],
        target.peer ?? '',
        of(row.contenders.find(({ role }) => role === 'ours')),
        of(row.contenders.find(({ name }) => name === target.peer)),
        target.ratio ? `**${valueOfTarget(target)}**` : '',
        `${boundOfTarget(target)}${target.met === false ? ', missed' : ''}`,
      ];
    }),
  );
  return table(3, ['Work', 'Measure', ...sides, 'Ratio', 'Target'], lines);
}

function detailTable(rows, metrics) {
  const lines = rows.flatMap((row) =>
    row.contenders.map((contender, index) => [
      index === 0 ? `\`${row.name}\`` : '',
      nameWithSetup(contender),
      ...metrics.map((metric) => (row.shows.includes(metric) ? figure(contender[metric]) : '')),
    ]),
  );
  return table(2, ['Row', 'Contender', ...metrics.map((metric) => METRICS[metric])], lines);
}

function rowsSection(results) {
  const rows = measured(results.rows);
  const { node, redatom, ...peers } = results.versions;
  const metrics = Object.keys(METRICS).filter((metric) => rows.some((row) => row.shows.includes(metric)));
  return [
    '![Throughput of redatom as a multiple of the fastest peer, for each row](benchmarks.svg)',
    targetTable(rows),
    `${conditions(results, rows[0].server)} ${roundsOf(results)}`,
    `Peers: ${Object.entries(peers)
      .map((entry) => entry.join(' '))
      .join(', ')}.`,
    '<details>\n<summary>Every contender, with its set-up, latency and CPU</summary>',
    detailTable(rows, metrics),
    '</details>',
  ].join('\n\n');
}

function scaleSection(results) {
  const rows = measured(results.rows);
  const { marks, lapsed, server } = results.retention;
  const head = [
    'Deductions with a 36-character id',
    'Receipts, bytes',
    'Ids, bytes',
    'Bytes per id',
    'Bytes per log entry',
  ];
  return [
    targetTable(rows, ['Beside', 'Ten times as many', 'Fewer']),
    detailTable(rows, ['nodeCpuUs', 'redisCpuUs', 'longestScriptMs']),
    table(
      0,
      head,
      marks.map((mark) => Object.values(mark).map(figure)),
    ),
    `After ${figure(lapsed.ids)} ids lapsed, as many later writes trimmed their key from ${figure(lapsed.idBytesBefore)} bytes to ${figure(lapsed.idBytesAfter)}.`,
    `${conditions(results, server)} ${roundsOf(results)}`,
  ].join('\n\n');
}

const GAUGES = {
  heapBytes: 'Heap after garbage collection, bytes',
  timers: 'Timers',
  handles: 'Active handles',
  redisKeys: 'Redis keys',
  redisBytes: 'Redis memory, bytes',
};

function soakSection(results) {
  const { growth, samples, seconds, server } = results;
  const lines = growth.map(({ gauge, early, late }) => [GAUGES[gauge], figure(early), figure(late)]);
  return [
    table(1, ['Gauge', 'Second quarter', 'Last quarter'], lines),
    `${figure(samples.at(-1).calls)} operations in ${seconds} s. ${conditions(results, server)}`,
  ].join('\n\n');
}

/** The Markdown for the results of each mode. */
export const sections = { rows: rowsSection, scale: scaleSection, soak: soakSection };
