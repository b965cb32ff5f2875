import { isOutage, messageOf, RedatomError } from '../../core/errors.js';
import { before } from '../../core/time.js';
import { Watchdog } from '../../engine/leases.js';
import { type Contest, contend } from './contest.js';
import type { Gate } from './gate.js';
import type { Hold, Request, Source } from './source.js';
import { Votes } from './votes.js';

/** A Redlock's lease must outlive the client of any one server. Its timers end with its last lease. */
let watchdog: Watchdog | undefined;

/** By owner and seat, the attempt that the owner's other tasks wait for, so that they do not split the servers. */
const leading = new Map<string, Promise<unknown>>();

/** One lock on several servers, held by whoever has most of them. */
export class Quorum implements Source, Contest {
  readonly kind = 'redlock';
  readonly shared = false;
  readonly seat: string;
  readonly watchdog: Watchdog;
  private readonly majority: number;

  constructor(
    readonly name: string,
    readonly gates: readonly Gate[],
    private readonly nodeTimeout: number,
  ) {
    watchdog ??= new Watchdog();
    this.watchdog = watchdog;
    this.majority = (gates.length >> 1) + 1;
    this.seat = gates
      .flatMap((gate) => gate.seats())
      .sort()
      .join();
  }

  seats(): string[] {
    return [this.seat];
  }

  take(request: Request): Promise<Hold | null> {
    return contend(this, request);
  }

  watch(nudge: () => void): () => void {
    const stops = this.gates.map(({ desk }) => desk.engine.onClose(nudge));
    return () => {
      for (const stop of stops) stop();
    };
  }

  attempt(request: Request): Promise<Hold | number> {
    if (request.owner === undefined) return this.elect(request);
    const key = JSON.stringify([request.owner, this.seat]);
    const leader = leading.get(key);
    if (leader) return leader.then(() => this.elect(request));
    const attempt = this.elect(request);
    const forget = (): boolean => leading.delete(key);
    leading.set(key, attempt.then(forget, forget));
    return attempt;
  }

  private async elect(request: Request): Promise<Hold | number> {
    const votes = new Votes(this, request);
    let won = false;
    try {
      won = await votes.win();
    } finally {
      if (!won) await votes.giveBack();
    }
    // Rivals that split the servers between them must not come back together.
    return won ? votes : 10 + Math.random() * 50;
  }

  /**
   * The answer that a majority gives, or false if none has one. It settles as soon as the answers decide, so that
   * a frozen server costs nothing while the others agree.
   * With `refusalWins`, a majority that answered but did not agree counts as a no and not as an outage.
   */
  count<Answer>(answers: readonly Promise<Answer | null>[], refusalWins = false): Promise<Answer | false> {
    const { majority, nodeTimeout } = this;
    const deadline = performance.now() + nodeTimeout;
    const errors: unknown[] = [];
    const tally = new Map<Answer, number>();
    let [heard, most] = [0, 0];
    return new Promise((resolve, reject) => {
      const note = (answer: Answer | null): void => {
        heard++;
        if (!answer) return;
        const alike = (tally.get(answer) ?? 0) + 1;
        tally.set(answer, alike);
        most = Math.max(most, alike);
        if (alike >= majority) resolve(answer);
      };
      const decide = (): void => {
        if (most >= majority) return;
        if (most + answers.length - heard < majority) resolve(false);
        else if (heard + errors.length < answers.length) return;
        else if (refusalWins && heard >= majority) resolve(false);
        else reject(this.failure(errors));
      };
      for (const answer of answers) {
        before(deadline, answer)
          .then(note, (error) => errors.push(error))
          .then(decide);
      }
    });
  }

  private failure(errors: readonly unknown[]): unknown {
    const lasting = errors.filter((error) => error instanceof RedatomError && !isOutage(error));
    if (lasting.length > this.gates.length - this.majority) return lasting[0];
    const summary = `${errors.length} of the ${this.gates.length} servers of redlock ${JSON.stringify(this.name)}`;
    return new RedatomError('UNAVAILABLE', `${summary} failed: ${messageOf(errors[0])}`, {
      cause: new AggregateError(errors),
    });
  }
}
