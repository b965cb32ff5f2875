import { RedatomError } from '../../core/errors.js';
import { ignore } from '../../core/ignore.js';
import { before } from '../../core/time.js';
import { type Claim, giveBack } from './claim.js';
import { CHOSEN, OFFERED, settle } from './operations.js';
import type { Quorum } from './quorum.js';
import type { Hold, Request } from './source.js';

/** What each server granted, or will yet. A call to a server waits for its grant, so none overtakes it. */
export class Votes implements Hold {
  token = 0;
  askedAt = performance.now();
  /** Until when nobody else can have the lock. A grant after that may follow a later holder's, and is not used. */
  private certainUntil = Number.POSITIVE_INFINITY;
  private readonly granted: Claim[] = [];
  private readonly claims: readonly Promise<Claim | null>[];
  private readonly timely: readonly Promise<Claim | null>[];

  constructor(
    private readonly quorum: Quorum,
    private readonly request: Request,
    tries: readonly Promise<Claim | null>[],
  ) {
    this.claims = tries.map((tried) =>
      tried.then(
        (claim) => {
          if (claim) this.granted.push(claim);
          return claim;
        },
        () => null,
      ),
    );
    this.timely = this.claims.map((promised) =>
      promised.then((claim) => (performance.now() < this.certainUntil ? claim : null)),
    );
  }

  /**
   * Offers the highest proposal, and chooses the token that a majority then has: that one, or the one of a hold that
   * this re-enters. Any later majority meets it, so clocks that differ do no harm. False if the hold is gone.
   */
  async agreeOnToken(): Promise<boolean> {
    const { quorum } = this;
    const { inheritedToken, lease } = this.request;
    const start = performance.now();
    this.certainUntil = start + lease;
    this.token = inheritedToken ?? this.highest();
    if (inheritedToken !== undefined) return true;

    this.askedAt = start;
    const found = ask(this.timely, (claim) => this.settle(claim, OFFERED, lease));
    if (!(await quorum.most(found))) return false;
    const agreed = await before(start + lease / 2, quorum.count(found, true)).catch(() => false as const);
    // A token on fewer servers may be left from a hold that is over, so only the highest is safe.
    this.token = agreed || this.highest();
    if (!agreed) return this.renew(lease);

    for (const [i, promised] of found.entries()) {
      Promise.all([this.timely[i], promised])
        .then(([claim, token]) => (claim && token !== agreed ? this.settle(claim, CHOSEN, lease) : 0))
        .catch(ignore);
    }
    return true;
  }

  /** Waits only for the servers that have answered. */
  async giveBack(): Promise<void> {
    this.certainUntil = 0;
    const known = [...this.granted];
    for (const promised of this.claims)
      promised.then((late) => late && !known.includes(late) && late.abandon());
    await giveBack(known);
  }

  ownerOf(): string {
    return (this.granted[0] as Claim).ownerOf();
  }

  /** The token goes along for a server that has missed it. A nested run leaves that to the one around it. */
  async renew(duration: number): Promise<boolean> {
    const until = performance.now() + duration;
    const nested = this.request.inheritedToken !== undefined;
    const held = await this.quorum.most(
      ask<unknown>(this.timely, (claim) =>
        nested ? claim.renew(duration) : this.settle(claim, CHOSEN, duration),
      ),
    );
    if (held && this.certainUntil > 0) this.certainUntil = Math.max(this.certainUntil, until);
    return held;
  }

  release(): Promise<boolean> {
    this.certainUntil = 0;
    const released = ask(this.claims, (claim) =>
      claim.release().catch((error) => {
        claim.abandon();
        throw error;
      }),
    );
    return this.quorum.most(released);
  }

  abandon(): void {
    this.certainUntil = 0;
    for (const promised of this.claims) promised.then((claim) => claim?.abandon());
  }

  held(): never {
    throw new RedatomError(
      'CROSS_SLOT',
      'A Redlock spans servers, so it cannot be a step; fence with its token',
    );
  }

  private highest(): number {
    return Math.max(...this.granted.map((claim) => claim.token));
  }

  /** The token that the server has afterwards, or 0 if it has no hold. */
  private async settle(claim: Claim, stage: number, duration: number): Promise<number> {
    claim.token = await claim.gate.call(settle, [claim.id, duration, this.token, stage]);
    return claim.token;
  }
}

function ask<Answer>(
  claims: readonly Promise<Claim | null>[],
  question: (claim: Claim) => Promise<Answer>,
): Promise<Answer | null>[] {
  return claims.map((promised) => promised.then((claim) => claim && question(claim)));
}
