import { Linker, type LuaModule, linkEagerly } from '../scripts/link.js';
import type { Program } from '../scripts/program.js';
import main from './lua/main.lua';

const linker = new Linker();
let linked: { size: number; program: Program } | undefined;

/** Call it while a module loads, so that every process of one release links the same script. */
export function register(module: LuaModule): number {
  return linker.add(module);
}

/** The script that holds every operation. */
export function engineProgram(): Program {
  if (linked?.size !== linker.size) {
    const program = linker.link('redatom', main);
    linked = { size: linker.size, program };
  }
  return linked.program;
}

const lone: Program[] = [];

/** Links a script that stands beside the engine's. See lone.ts. */
export function linkLone(module: LuaModule): Program {
  const program = linkEagerly('redatom', module);
  lone.push(program);
  return program;
}

export function lonePrograms(): readonly Program[] {
  return lone;
}
