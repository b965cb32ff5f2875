import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Bag } from './bag.js';

it('holds what a Set would, in any order of adding and deleting', () => {
  const change = fc.record({ add: fc.boolean(), index: fc.nat(7) });
  const property = fc.property(fc.array(change, { maxLength: 60 }), (changes) => {
    const items = Array.from({ length: 8 }, (_, index) => ({ index, place: -1 }));
    const [bag, set] = [new Bag(), new Set()];
    for (const { add, index } of changes) {
      if (!add) expect(bag.delete(items[index])).toBe(set.delete(items[index]));
      else if (!set.has(items[index])) for (const holder of [bag, set]) holder.add(items[index]);
      expect([bag.size, new Set(bag.list())]).toEqual([set.size, set]);
    }
  });
  fc.assert(property);
});
