import { RedatomError } from '../core/errors.js';
import { keyBase } from '../core/keys.js';
import { assign } from '../core/records.js';
import { checkObject, invalid } from '../core/validate.js';
import type { Home } from './home.js';
import transactionLua from './lua/transaction.lua';
import { type Arg, defineKind, defineOperation, type Value } from './operation.js';
import { Replies } from './replies.js';
import type { Applied, Conflict } from './results.js';
import { Plan, type Step } from './step.js';
import { Target } from './target.js';

const MAX_STEPS = 100;
/** A transaction cannot be split, so this bounds how long one may hold the server. */
const MAX_WEIGHT = 2000;
/** What steps weigh that can run in lua/columns.lua. */
const COLUMN_SHARE = 0.75;

/** The steps of a transaction by name, in the order that they run. */
export type Steps = Readonly<Record<string, Step>>;

/** What a step gives: its success, or one of its refusals. */
export type StepResult<S> = S extends Step<infer Result> ? Result : never;

/** Every step's result, or the refusal of the first step that refused. Narrows on `ok`, `step` and `reason`. */
export type TransactionResult<S extends Steps> =
  | (Applied & { results: { -readonly [Name in keyof S]: Extract<StepResult<S[Name]>, { ok: true }> } })
  | { [Name in keyof S]: { step: Name } & Extract<StepResult<S[Name]>, { ok: false }> }[keyof S]
  | (Conflict & { step?: undefined });

interface Named {
  readonly names: readonly string[];
  readonly plans: readonly Plan<unknown>[];
}

const scopeKind = defineKind('scope', transactionLua);
const atomically = defineOperation({
  lua: transactionLua,
  rule: 'atomically',
  effect: 'once',
  // Each step says for itself whether it may run on a full server.
  frees: true,
  folds: true,
  decode(ok, values, { names, plans }: Named): unknown {
    const columns = ok && values.length > 1 ? columnsOf(values) : undefined;
    const row = columns ? undefined : new Replies(values[0] as Value[]);
    if (!ok) {
      const position = values[1] as number;
      return { ok, step: names[position], ...row?.next().result(plans[position] as Plan<object>) };
    }
    const results: Record<string, unknown> = {};
    for (let i = 0; i < plans.length; i++) {
      const replies = (row ?? columns?.[i]) as Replies;
      assign(results, names[i] as string, replies.next().result(plans[i] as Plan<unknown>));
    }
    return { ok, results };
  },
});

const readers = new WeakMap<object, Replies[]>();

/** Transactions that ran together share one reply, with a list for each step. Each takes the next of every list. */
function columnsOf(lists: readonly Value[]): Replies[] {
  let columns = readers.get(lists);
  if (!columns) {
    columns = lists.map((list) => new Replies(list as Value[], true));
    readers.set(lists, columns);
  }
  return columns;
}

/** Turns the steps of one scope into one call. */
export class Transactions {
  /** Holds the scope's ids. */
  readonly withId: Target;
  private readonly withoutId: Target;

  constructor(
    private readonly home: Home,
    name: string,
  ) {
    const tag = home.tag(name);
    const ids = `${keyBase(home.engine.prefix, tag)}scope`;
    this.withId = new Target(home, scopeKind, name, tag, [ids], home.remember(undefined));
    this.withoutId = new Target(home, scopeKind, name, tag, [], false);
  }

  plan(steps: Steps, id: string | undefined): Plan<unknown> {
    const names = Object.keys(checkObject('steps', steps));
    if (names.length === 0 || names.length > MAX_STEPS) {
      throw invalid('the number of steps', names.length, `from 1 to ${MAX_STEPS}`);
    }
    const plans = names.map((name) => this.check(name, steps[name]));
    let weight = 0;
    for (const plan of plans) weight += plan.weight;
    if (weight > MAX_WEIGHT) {
      throw invalid(
        'the size of all steps together',
        weight,
        `at most ${MAX_WEIGHT}, in SKUs or half kilobytes of job data`,
      );
    }
    const inColumns = id === undefined && plans.every(hasColumn);
    return this.join({ names, plans }, id, inColumns ? weight * COLUMN_SHARE : weight);
  }

  private join(named: Named, id: string | undefined, weight: number): Plan<unknown> {
    const { names, plans } = named;
    return (id === undefined ? this.withoutId : this.withId).step(atomically, [], {
      context: named,
      id,
      steps: plans,
      weight,
      intent: () => plans.map((plan, i) => intentOf(names[i] as string, plan)),
      refresh: () => this.join({ names, plans: plans.map((plan) => plan.refreshed()) }, id, weight),
    });
  }

  private check(name: string, step: unknown): Plan<unknown> {
    if (!(step instanceof Plan)) {
      throw invalid(
        `step '${name}'`,
        step,
        'a step, such as stock.steps.deduct(...) and not stock.deduct(...)',
      );
    }
    const { engine, scope } = step.target.home;
    if (engine === this.home.engine && scope === this.home.scope) return step;
    const origin = engine !== this.home.engine ? 'another Redatom' : scope ? `scope '${scope}'` : 'no scope';
    throw new RedatomError(
      'CROSS_SLOT',
      `Step '${name}' comes from ${origin}. Make its object from scope '${this.home.scope}', which runs it.`,
    );
  }
}

function hasColumn({ operation, id }: Plan<unknown>): boolean {
  return operation.columnModule !== 0 && id === undefined;
}

function intentOf(name: string, { target, operation, id, intent }: Plan<unknown>): Arg {
  return [name, target.kind.name, target.name, operation.rule, id ?? false, intent];
}
