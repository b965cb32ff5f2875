export interface Placed {
  /** Its index in the one bag that holds it, or -1. */
  place: number;
}

/** A set in no order. A Set or Map that changes all the time keeps what it dropped alive until a full collection. */
export class Bag<Item extends Placed> {
  private readonly items: Item[] = [];

  get size(): number {
    return this.items.length;
  }

  add(item: Item): void {
    item.place = this.items.push(item) - 1;
  }

  /** False if it was not held. */
  delete(item: Item): boolean {
    if (item.place < 0) return false;
    const last = this.items.pop() as Item;
    if (last !== item) this.items[item.place] = last;
    last.place = item.place;
    item.place = -1;
    return true;
  }

  /** A copy, so that the bag may change while it is walked. */
  list(): Item[] {
    return [...this.items];
  }
}
