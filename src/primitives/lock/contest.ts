import { abortable } from '../../core/abort.js';
import { isOutage } from '../../core/errors.js';
import { ignore } from '../../core/ignore.js';
import { timeLeft } from '../../core/time.js';
import type { Hold, Request } from './source.js';
import { Turns } from './turns.js';

/** A lock that has no line in Redis, so that waiting means asking again. */
export interface Contest {
  /** Unique within the process. */
  readonly seat: string;
  /** A hold, or how many milliseconds to pause before the next attempt. With `retried`, a refusal is not final. */
  attempt(request: Request, retried: boolean): Promise<Hold | number>;
  /** Calls `nudge` when an attempt is worth making early, and on `close()`. Returns the function that stops. */
  watch(nudge: () => void): () => void;
}

interface Line {
  readonly turns: Turns;
  stopWatching: () => void;
  nudge: () => void;
}

const PAUSE_IN_OUTAGE = 100;
const lines = new Map<string, Line>();

/** Waits for a contested lock. The waiters of one process stand in a line, and only the first asks. */
export async function contend(contest: Contest, request: Request): Promise<Hold | null> {
  request.signal?.throwIfAborted();
  const { seat } = contest;
  const deadline = performance.now() + request.wait;
  if (request.wait === 0 || request.inherited?.[0] !== undefined) return askOnce(contest, request);
  if (request.owner !== undefined && lines.has(seat)) {
    // It may hold the lock already, and then those ahead of it are waiting for it.
    const hold = await askOnce(contest, request);
    if (hold) return hold;
  }
  const line = lines.get(seat) ?? openLine(contest);
  // One last attempt tells a busy lock from an unreachable one.
  if (!(await line.turns.take(deadline, request.signal))) return askOnce(contest, request);
  try {
    return await keepAsking(contest, request, line, deadline);
  } finally {
    line.turns.pass();
    if (!line.turns.busy) {
      line.stopWatching();
      lines.delete(seat);
    }
  }
}

function openLine(contest: Contest): Line {
  const line: Line = { turns: new Turns(), nudge: ignore, stopWatching: ignore };
  lines.set(contest.seat, line);
  return line;
}

async function keepAsking(contest: Contest, request: Request, line: Line, deadline: number) {
  for (;;) {
    const nudged = new Promise<void>((resolve) => {
      line.nudge = resolve;
    });
    const answer = await ask(contest, request, true).catch((error) => {
      if (!isOutage(error) || timeLeft(deadline) <= PAUSE_IN_OUTAGE) throw error;
      return PAUSE_IN_OUTAGE;
    });
    if (typeof answer !== 'number') return answer;
    if (timeLeft(deadline) === 0) return null;
    // A lock that is free at the first attempt needs no subscription.
    if (line.stopWatching === ignore) line.stopWatching = contest.watch(() => line.nudge());
    const timer = setTimeout(line.nudge, Math.ceil(Math.min(answer, timeLeft(deadline))));
    await abortable(nudged, request.signal).finally(() => clearTimeout(timer));
  }
}

async function askOnce(contest: Contest, request: Request): Promise<Hold | null> {
  const answer = await ask(contest, request, false);
  return typeof answer === 'number' ? null : answer;
}

function ask(contest: Contest, request: Request, retried: boolean): Promise<Hold | number> {
  return abortable(contest.attempt(request, retried), request.signal, (late) => {
    if (typeof late !== 'number') late.abandon();
  });
}
