import type { Argument } from '../clients/connection.js';
import type { Program } from '../scripts/program.js';
import type { Operation } from './operation.js';

/** A batch of calls as a script and its input. */
export interface Cargo {
  readonly program: Program;
  readonly keys: readonly string[];
  readonly args: readonly Argument[];
  readonly effect: Operation['effect'];
  /** About how much work Redis is given, in simple calls. */
  readonly weight: number;
  /** Whether the script is one of lone.ts. The engine's own gives its replies as MessagePack. */
  readonly lone: boolean;
}
