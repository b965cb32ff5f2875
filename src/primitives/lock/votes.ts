import { RedatomError } from '../../core/errors.js';
import { Claim, giveBack } from './claim.js';
import type { Gate } from './gate.js';
import { type Busy, renew, vote } from './operations.js';
import type { Quorum } from './quorum.js';
import type { Hold, Request } from './source.js';

const FIRST_HOLD = 'first';

/** A claim on one server of a Redlock. Its token is only that server's proposal. */
class Vote extends Claim {
  reentered = false;

  override async ask(how: number): Promise<number | Busy> {
    const { answer, reentered } = await this.gate.call(vote, this.question(how, false));
    this.reentered = reentered;
    return answer;
  }
}

/** What each server granted, or will yet. A call to a server waits for its grant, so none overtakes it. */
export class Votes implements Hold {
  token = 0;
  askedAt = performance.now();
  private readonly id: string;
  private readonly granted: Vote[] = [];
  private readonly tries: readonly Promise<Vote | null>[];
  private readonly claims: readonly Promise<Vote | null>[];

  constructor(
    private readonly quorum: Quorum,
    private readonly request: Request,
  ) {
    this.id = (quorum.gates[0] as Gate).desk.nextId();
    this.tries = quorum.gates.map((gate) => this.claimOn(gate));
    this.claims = this.tries.map((tried) => tried.catch(() => null));
  }

  /**
   * Settles the token, or gives false. A majority must say the same: that this is the first hold, or that it
   * re-enters one token. Fewer may be speaking of a proposal that lost, or of a hold that is over.
   */
  async win(): Promise<boolean> {
    const { inheritedToken, lease } = this.request;
    const verdictOf = ({ reentered, token }: Vote) => inheritedToken ?? (reentered ? token : FIRST_HOLD);
    const verdicts = this.tries.map((tried) => tried.then((claim) => claim && verdictOf(claim)));
    const verdict = await this.quorum.count(verdicts, true);
    if (!verdict) return false;
    if (verdict !== FIRST_HOLD) {
      this.token = verdict;
      return true;
    }
    // The highest proposal is stored on a majority. Any later majority meets it, so clocks that differ do no harm.
    this.token = Math.max(...this.granted.map((claim) => claim.token));
    this.askedAt = performance.now();
    return this.renew(lease);
  }

  /** Waits only for the servers that have answered. */
  async giveBack(): Promise<void> {
    const known = [...this.granted];
    for (const promised of this.claims)
      promised.then((late) => late && !known.includes(late) && late.abandon());
    await giveBack(known);
  }

  ownerOf(): string {
    return this.request.inherited?.[0] ?? this.request.owner ?? this.id;
  }

  /** The token goes along each time, for a server that has missed it. */
  renew(duration: number): Promise<boolean> {
    return this.ask(({ gate, id }) => gate.call(renew, [id, duration, this.token]));
  }

  release(): Promise<boolean> {
    return this.ask((claim) =>
      claim.release().catch((error) => {
        claim.abandon();
        throw error;
      }),
    );
  }

  abandon(): void {
    for (const promised of this.claims) promised.then((claim) => claim?.abandon());
  }

  held(): never {
    throw new RedatomError(
      'CROSS_SLOT',
      'A Redlock spans servers, so it cannot be a step; fence with its token',
    );
  }

  private async claimOn(gate: Gate): Promise<Vote | null> {
    const claim = new Vote(gate, this.id, this.request);
    if (!(await gate.take({ ...this.request, wait: 0, signal: undefined }, claim))) return null;
    this.granted.push(claim);
    return claim;
  }

  private ask(question: (claim: Claim) => Promise<boolean>): Promise<boolean> {
    return this.quorum.count(
      this.claims.map((promised) => promised.then((claim) => claim && question(claim))),
    );
  }
}
