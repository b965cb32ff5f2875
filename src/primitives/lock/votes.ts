import { RedatomError } from '../../core/errors.js';
import { ignore } from '../../core/ignore.js';
import { type Claim, giveBack } from './claim.js';
import { settle } from './operations.js';
import type { Quorum } from './quorum.js';
import type { Hold, Request } from './source.js';

/** What each server granted, or will yet. A call to a server waits for its grant, so none overtakes it. */
export class Votes implements Hold {
  token = 0;
  askedAt = performance.now();
  private ended = false;
  private readonly granted: Claim[] = [];
  private readonly claims: readonly Promise<Claim | null>[];

  constructor(
    private readonly quorum: Quorum,
    private readonly request: Request,
    private readonly id: string,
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
  }

  /**
   * Offers the highest proposal, and takes the token that a majority has settled: that one, or the one of a hold that
   * this re-enters. Any later majority meets it, so clocks that differ do no harm. False if the hold is gone.
   */
  async agreeOnToken(): Promise<boolean> {
    const { quorum, request } = this;
    this.token = request.inheritedToken ?? Math.max(...this.granted.map((claim) => claim.token));
    if (request.inheritedToken !== undefined) return true;

    this.askedAt = performance.now();
    const found = this.claims.map((promised) => promised.then((claim) => this.offer(claim, false)));
    if (!(await quorum.most(found))) return false;
    const agreed = await quorum.count(found, true);
    // A token on fewer servers may be left from a hold that is over, so only the highest is safe.
    this.token = agreed || Math.max(this.token, ...this.granted.map((claim) => claim.token));

    const corrected = found.map(async (promised, i) => {
      const token = await promised;
      return token && token !== this.token ? this.offer(await this.claims[i], token) : token;
    });
    if (!agreed) return quorum.most(corrected.map(async (promised) => (await promised) >= this.token));
    for (const promised of corrected) promised.catch(ignore);
    return true;
  }

  /** Waits only for the servers that have answered. */
  async giveBack(): Promise<void> {
    this.ended = true;
    const known = [...this.granted];
    for (const promised of this.claims)
      promised.then((late) => late && !known.includes(late) && late.abandon());
    await giveBack(known);
  }

  ownerOf(): string {
    return this.request.inherited?.[0] ?? this.request.owner ?? this.id;
  }

  renew(duration: number): Promise<boolean> {
    return this.ask((claim) => claim.renew(duration));
  }

  release(): Promise<boolean> {
    this.ended = true;
    return this.ask((claim) =>
      claim.release().catch((error) => {
        claim.abandon();
        throw error;
      }),
    );
  }

  abandon(): void {
    this.ended = true;
    for (const promised of this.claims) promised.then((claim) => claim?.abandon());
  }

  held(): never {
    throw new RedatomError(
      'CROSS_SLOT',
      'A Redlock spans servers, so it cannot be a step; fence with its token',
    );
  }

  /** The token that the server has afterwards, or 0 if it has no hold. */
  private async offer(claim: Claim | null | undefined, replaces: number | false): Promise<number> {
    const { lease } = this.request;
    // Once this hold may be over, a server that grants late may have had a later token.
    if (!claim || this.ended || performance.now() > this.askedAt + lease) return 0;
    claim.token = await claim.gate.call(settle, [claim.id, lease, this.token, replaces]);
    return claim.token;
  }

  private ask(question: (claim: Claim) => Promise<boolean>): Promise<boolean> {
    return this.quorum.most(
      this.claims.map((promised) => promised.then((claim) => claim && question(claim))),
    );
  }
}
