import fc from 'fast-check';
import { expect, it } from 'vitest';
import { testAtom } from '../../test/support/atom.js';
import { useRedis } from '../../test/support/redis.js';
import { pack } from './pack.js';

const redis = useRedis();

const { arg } = fc.letrec((tie) => ({
  arg: fc.oneof(
    { maxDepth: 2 },
    fc.boolean(),
    fc.integer({ min: -200, max: 200 }),
    fc.maxSafeInteger(),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.string({ maxLength: 40, size: 'max' }),
    fc.string({ unit: 'binary', maxLength: 40, size: 'max' }),
    fc.constantFrom('é'.repeat(31), '€'.repeat(70_000)),
    fc.array(tie('arg'), { maxLength: 20 }),
  ),
}));

const AGREES = 'return cmsgpack.pack({ cmsgpack.unpack(ARGV[1]) }) == cmsgpack.pack(cjson.decode(ARGV[2]))';

it('makes room for text of three bytes a character, whatever its length', () => {
  for (let length = 1; length < 200; length++) {
    const text = '€'.repeat(length);
    expect(pack([text]).toString('utf8', 5)).toBe(text);
  }
});

it('gives Lua the values that JSON would', async () => {
  const { connection } = testAtom(redis.url).home.engine;
  const property = fc.asyncProperty(fc.array(arg, { minLength: 1 }), async (values) => {
    const args = [pack(values), JSON.stringify(values)];
    expect(
      await connection.evaluate({ command: 'eval', script: AGREES, keys: [], args, patience: 5000 }),
    ).toBe(1);
  });
  await fc.assert(property);
});
