import { parseArgs } from 'node:util';
import { describeRow, describeSteal } from './harness/format.js';
import { install, ownVersion, peerVersions } from './harness/install.js';
import { watchMachine } from './harness/machine.js';
import { rows } from './rows.js';

const USAGE = `Usage: npm run bench -- [ROW... | scale | soak] [options]

A ROW is a name from --list, or a pattern such as 'stock*'. With none, every row runs.

  --list          print the rows' names
  --json          print the results as JSON; progress goes to stderr
  --redis URL     use this server, under fresh prefixes that are removed afterwards
  --seconds N     the length of a round (default 1), or of the soak (default 300)
  --rounds N      rounds per contender (default 3)
  --only NAME     run one contender, such as redatom
  --setup NAME    skip the trial of set-ups, and use this one where a peer has it
  --profile DIR   run each contender under --cpu-prof, and write the profiles to DIR`;

function readArguments() {
  const text = { type: 'string' };
  const flag = { type: 'boolean' };
  const { values, positionals: names } = parseArgs({
    allowPositionals: true,
    options: {
      help: flag,
      list: flag,
      json: flag,
      redis: text,
      seconds: text,
      rounds: text,
      only: text,
      setup: text,
      profile: text,
    },
  });
  const mode = names.length === 1 && ['scale', 'soak'].includes(names[0]) ? names.pop() : 'rows';
  const seconds = Number(values.seconds ?? (mode === 'soak' ? 300 : 1));
  const rounds = Number(values.rounds ?? 3);
  if (!(seconds > 0 && seconds <= 86_400)) throw new Error('--seconds must be above 0, and at most a day');
  if (!(Number.isInteger(rounds) && rounds > 0)) throw new Error('--rounds must be a positive integer');
  if (values.setup && !rows.some((row) => row.entrants.some(({ setups }) => setups.includes(values.setup)))) {
    throw new Error(`No peer has the set-up "${values.setup}"`);
  }
  return { ...values, mode, seconds, rounds, selected: select(names, values.only) };
}

function select(names, only) {
  const named = names.flatMap((name) => {
    const found = rows.filter((row) =>
      name.endsWith('*') ? row.name.startsWith(name.slice(0, -1)) : row.name === name,
    );
    if (found.length === 0) throw new Error(`No row is named "${name}". See --list.`);
    return found;
  });
  const selected = [...new Set(names.length > 0 ? named : rows)].filter(
    (row) => !only || row.entrants.some((entrant) => entrant.name === only),
  );
  if (selected.length === 0) throw new Error(`No selected row has a contender named "${only}"`);
  return selected;
}

async function runRows(options, print) {
  const { measure } = await import('./harness/measure.js');
  const results = [];
  for (const row of options.selected) {
    options.signal.throwIfAborted();
    results.push(await measure(row, options));
    print(describeRow(results.at(-1)));
  }
  const missed = results.filter((row) => row.targets?.some(({ met }) => met === false));
  if (missed.length > 0) print(`Missed a target: ${missed.map((row) => row.name).join(', ')}`);
  return { rows: results, failures: results.filter((row) => row.error).map((row) => row.name) };
}

async function main() {
  const options = readArguments();
  if (options.help) return console.log(USAGE);
  if (options.list)
    return console.log(options.selected.map((row) => `${row.name.padEnd(20)}${row.title}`).join('\n'));

  install();
  // Ctrl-C stops at the next round, so that keys are still removed.
  const interrupt = new AbortController();
  process.once('SIGINT', () => interrupt.abort(new Error('Interrupted')));
  const { mode, seconds, rounds, json } = options;
  const run = mode === 'rows' ? runRows : (await import(`./${mode}.js`)).run;
  const print = json ? console.error : console.log;
  const describeMachine = watchMachine();
  const results = await run({ ...options, signal: interrupt.signal }, print);

  const machine = describeMachine();
  if ('stolenPercent' in machine) print(describeSteal(machine));
  const versions = { node: process.versions.node, redatom: ownVersion, ...peerVersions };
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(4)) : value);
  if (json) console.log(JSON.stringify({ mode, seconds, rounds, machine, versions, ...results }, rounded, 2));
  if (results.failures.length > 0) throw new Error(`Failed: ${results.failures.join(', ')}`);
}

await main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
