import { fingerprint } from '../core/fingerprint.js';
import type { Cargo } from './cargo.js';
import { engineProgram } from './library.js';
import type { Arg, Operation } from './operation.js';
import { pack } from './pack.js';
import type { Plan } from './step.js';
import type { Target } from './target.js';

const READ = 0;
const FREE = 1;
const GROW = 2;

interface Form {
  readonly operation: Operation;
  readonly count: number;
  readonly hasId: boolean;
  readonly number: number;
}

interface OpenedObject {
  readonly signature: string;
  readonly number: number;
  readonly forms: Form[];
}

/**
 * Builds what lua/main.lua parses. All that calls have in common is said once, as an object or a form, and the
 * calls are one flat list, because a table per call would cost Lua more than the call's own work.
 */
export class Encoder {
  weight = 0;
  private readonly keys: string[] = [];
  private effect: Operation['effect'] = 'read';
  private readonly positions = new Map<string, number>();
  private readonly opened = new Map<string, OpenedObject>();
  private last: OpenedObject | undefined;
  private readonly objects: string[] = [];
  private readonly forms: string[] = [];
  private readonly calls: Arg[] = [];
  private readonly steps: Arg[] = [];
  /** The shortcut that all forms share, or 0. */
  private shortcut = 0;
  /** The last call, if its operation folds, and how many copies of it have followed. */
  private original: Plan<unknown> | undefined;
  private copies = 0;

  add(plan: Plan<unknown>): void {
    const { calls, original } = this;
    this.weight += plan.weight;
    if (original && isCopy(plan, original)) {
      if (this.copies++ === 0) calls.push(0);
      calls[calls.length - 1] = -this.copies;
      if (plan.steps) for (const step of plan.steps) this.write(step, this.steps);
      return;
    }
    this.original = plan.operation.folds && plan.id === undefined ? plan : undefined;
    this.copies = 0;
    this.write(plan, calls);
  }

  finish(): Cargo {
    const { keys, effect, weight } = this;
    const calls = JSON.stringify(this.calls);
    const json = `[[${this.objects.join()}],[${this.forms.join()}],${calls},${this.shortcut || false}]`;
    const args = this.steps.length === 0 ? [json] : [json, pack(this.steps)];
    return { program: engineProgram(), keys, args, effect, weight, lone: false };
  }

  private write(plan: Plan<unknown>, list: Arg[]): void {
    const { operation, args, id, ownKeys: keys, steps } = plan;
    const count = args.length + (keys?.length ?? 0) + (steps ? 2 : 0) + (id === undefined ? 0 : 2);
    list.push(this.form(plan.target, operation, count, id !== undefined));
    if (id !== undefined) list.push(`${operation.rule}:${id}`, fingerprint(JSON.stringify(plan.intent)));
    if (keys) for (const key of keys) list.push(this.position(key));
    for (const arg of args) {
      list.push(arg);
      // Redis parses about 500 bytes in the time of one simple call.
      if (typeof arg === 'string') this.weight += arg.length >>> 9;
    }
    if (id !== undefined) this.weight++;
    if (steps) {
      list.push(this.steps.length + 1);
      for (const step of steps) this.write(step, this.steps);
      list.push(this.steps.length);
    }
  }

  private position(key: string): number {
    let position = this.positions.get(key);
    if (position === undefined) {
      position = this.keys.push(key);
      this.positions.set(key, position);
    }
    return position;
  }

  private open({ signature, kind, keys, settings }: Target): OpenedObject {
    if (signature === this.last?.signature) return this.last;
    let object = this.opened.get(signature);
    if (!object) {
      const positions = keys.map((key) => this.position(key));
      const number = this.objects.push(`[${kind.module},[${positions.join()}],${settings}]`);
      object = { signature, number, forms: [] };
      this.opened.set(signature, object);
      this.weight += 3 * keys.length;
    }
    this.last = object;
    return object;
  }

  private form(target: Target, operation: Operation, count: number, hasId: boolean): number {
    const object = this.open(target);
    for (const form of object.forms) {
      if (form.operation === operation && form.count === count && form.hasId === hasId) return form.number;
    }
    const { effect, frees, module, rule } = operation;
    const access = effect === 'read' ? READ : frees ? FREE : GROW;
    const column = operation.columnModule && !hasId ? `,${operation.columnModule}` : '';
    const number = this.forms.push(
      `[${object.number},${module},"${rule}",${count},${hasId},${access}${column}]`,
    );
    this.shortcut = number === 1 || this.shortcut === operation.shortcutModule ? operation.shortcutModule : 0;
    object.forms.push({ operation, count, hasId, number });
    if (effect !== 'read' && this.effect !== 'once') this.effect = effect;
    return number;
  }
}

/** A transaction's steps are sent in any case, so only their forms must agree. */
function isCopy(plan: Plan<unknown>, original: Plan<unknown>): boolean {
  if (!isAlike(plan, original)) return false;
  const { args, steps } = plan;
  if (steps) {
    const others = original.steps as typeof steps;
    if (steps.length !== others.length) return false;
    return steps.every((step, i) => isAlike(step, others[i] as Plan<unknown>));
  }
  for (let i = 0; i < args.length; i++) if (args[i] !== original.args[i]) return false;
  return true;
}

function isAlike({ operation, target, args, id, ownKeys }: Plan<unknown>, other: Plan<unknown>): boolean {
  if (operation !== other.operation || target.signature !== other.target.signature) return false;
  if (id !== undefined || other.id !== undefined) return false;
  return ownKeys === other.ownKeys && args.length === other.args.length;
}
