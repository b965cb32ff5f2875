import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { SilenceWatch } from './silence-watch.js';

it('does not take a stalled event loop for silence', async () => {
  const silence = new SilenceWatch();
  const reply = silence.watch(
    sleep(30).then(() => sleep(1, 'answer')),
    100,
  );
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  expect(await reply).toBe('answer');
});

it('is silent from a missed answer until the next answer', async () => {
  const silence = new SilenceWatch();
  let answer = () => {};
  const late = new Promise((resolve) => {
    answer = resolve;
  });
  await expect(silence.watch(late, 20)).rejects.toThrow('did not answer for 20 ms');
  expect(silence.silent).toBe(true);
  answer();
  await late;
  expect(silence.silent).toBe(false);
});
