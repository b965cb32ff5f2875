import { NotSentError } from '../clients/connection.js';
import { messageOf, RedatomError } from '../core/errors.js';

/**
 * - `passing`: the server ran nothing, and may later.
 * - `migrating`: some of the keys have moved to another node, or do not exist.
 * - `cross-slot`: a server that did not look like a Cluster has slots.
 * - `full`: out of memory before the first write.
 * - `denied`: the user lacks a right or the password is wrong.
 * - `script`: the script itself failed.
 * - `lost`: no answer came, so it may have run.
 */
export type Fault = 'passing' | 'migrating' | 'cross-slot' | 'full' | 'denied' | 'script' | 'lost';

// Redis 6.2 and ioredis put the code in the middle of their message.
const FAULTS: readonly (readonly [Fault, RegExp])[] = [
  // A syntax error quotes the source, which may hold any of the codes below.
  ['script', /^ERR Error compiling /],
  ['migrating', /\bTRYAGAIN\b/],
  ['passing', /\b(?:LOADING|BUSY|CLUSTERDOWN|READONLY|MASTERDOWN|NOREPLICAS|MISCONF|MOVED|ASK|NOSCRIPT)\b/],
  ['cross-slot', /\bCROSSSLOT\b/],
  ['full', /\bOOM\b/],
  ['denied', /\b(?:NOPERM|NOAUTH|WRONGPASS)\b|ACL failure|The user executing the script can't/],
  ['script', /user_script|\bWRONGTYPE\b|^ERR unknown command/],
];

export function faultOf(error: unknown): Fault {
  const message = messageOf(error);
  return (
    FAULTS.find(([, pattern]) => pattern.test(message))?.[0] ??
    (error instanceof NotSentError ? 'passing' : 'lost')
  );
}

export function unknownOutcome(cause: unknown): RedatomError {
  const message = `The call may have been applied: ${messageOf(cause)}. Repeat it with the same id to find out.`;
  return new RedatomError('OUTCOME_UNKNOWN', message, { cause });
}
