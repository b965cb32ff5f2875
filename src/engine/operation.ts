import type { LuaModule } from '../scripts/link.js';
import { register } from './library.js';
import type { LoneScript } from './lone.js';

/** What a rule may take. `false` stands for a missing value, because JSON's null is no nil in Lua. */
export type Arg = string | number | boolean | readonly Arg[];

/** What a rule may give. Lua's `false` arrives as null, and `true` as 1. */
export type Value = string | number | null | readonly Value[];

/** A kind of object. Its Lua module exports `open(keys, settings)`, whose result each rule gets first. */
export interface Kind {
  readonly name: string;
  readonly module: number;
}

export function defineKind(name: string, lua: LuaModule): Kind {
  return { name, module: register(lua) };
}

interface OperationSpec<Result, Context> {
  readonly lua: LuaModule;
  /** The `{ reads, run }` that `lua` exports under this name. It also keeps ids apart, so it is stored. */
  readonly rule: string;
  /** A `'once'` keeps a receipt. A `'repeatable'` writes, but a second copy of it does no harm. */
  readonly effect: 'read' | 'repeatable' | 'once';
  /** Runs on a full server too, as a release or an ack must. */
  readonly frees?: boolean;
  /** Gets a batch to itself, because it writes to Redis behind the back of the views. */
  readonly alone?: boolean;
  /**
   * A `'once'` on a key that may not exist, whose second copy does little harm. While its slot migrates, Redis
   * refuses such a key beside the receipts, so it then goes without one rather than stall.
   */
  readonly receiptOptional?: boolean;
  /**
   * Equal calls in a row are sent once, with their number. Those with keys of their own must share one list of them.
   * A `runAll` must then move on with `batch.following`.
   */
  readonly folds?: boolean;
  /**
   * A function `(objects, forms, calls)` that is offered a batch of this operation alone, before the engine's Lua
   * is loaded. It gives all replies, or nil before it has written anything.
   */
  readonly shortcut?: LuaModule;
  readonly lone?: LoneScript<Context> | undefined;
  /** Makes this step of many like transactions at once. See lua/columns.lua. */
  readonly column?: LuaModule | undefined;
  /** Reads what the rule returned. The engine adds `replayed`, and answers a conflict itself. */
  decode(ok: boolean, values: readonly Value[], context: Context): Result;
}

export interface Operation<Result = unknown, Context = unknown> extends OperationSpec<Result, Context> {
  readonly module: number;
  /** 0 for none. */
  readonly shortcutModule: number;
  /** 0 for none. */
  readonly columnModule: number;
}

export function defineOperation<Result, Context = undefined>(
  spec: OperationSpec<Result, Context>,
): Operation<Result, Context> {
  // One shape for all, so that the engine's reads of them stay monomorphic.
  const { lua, rule, effect, decode, shortcut, column, lone } = spec;
  const { frees = false, alone = false, receiptOptional = false, folds = false } = spec;
  const [module, shortcutModule] = [register(lua), shortcut ? register(shortcut) : 0];
  const columnModule = column ? register(column) : 0;
  return {
    lua,
    rule,
    effect,
    decode,
    frees,
    alone,
    receiptOptional,
    folds,
    lone,
    module,
    shortcutModule,
    columnModule,
  };
}
