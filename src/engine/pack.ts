import type { Arg } from './operation.js';

const MOST_OF_A_HEADER = 9;
/** Up to here a loop is quicker than a call into Node. */
const SHORT = 32;

let bytes = Buffer.alloc(0);
let at = 0;

/** Writes values one after another as MessagePack, which Lua reads in half the time of JSON. */
export function pack(values: readonly Arg[]): Buffer {
  bytes = Buffer.allocUnsafe(8 * values.length + 64);
  at = 0;
  for (const value of values) write(value);
  return bytes.subarray(0, at);
}

function write(value: Arg): void {
  reserve(MOST_OF_A_HEADER + (typeof value === 'string' ? 3 * value.length : 0));
  if (typeof value === 'string') text(value);
  else if (typeof value === 'boolean') bytes[at++] = value ? 0xc3 : 0xc2;
  else if (typeof value === 'number') number(value);
  else {
    bytes[at] = 0xdd;
    at = bytes.writeUInt32BE(value.length, at + 1);
    for (const item of value) write(item);
  }
}

function reserve(size: number): void {
  if (at + size > bytes.length) bytes = Buffer.concat([bytes], 2 * (at + size));
}

function number(value: number): void {
  if (value === (value & 0x7f)) {
    bytes[at++] = value;
  } else {
    bytes[at] = 0xcb;
    at = bytes.writeDoubleBE(value, at + 1);
  }
}

function text(value: string): void {
  if (value.length < SHORT) {
    let i = 0;
    for (; i < value.length && value.charCodeAt(i) < 0x80; i++) bytes[at + 1 + i] = value.charCodeAt(i);
    if (i === value.length) {
      bytes[at] = 0xa0 + i;
      at += 1 + i;
      return;
    }
  }
  const length = bytes.write(value, at + 5);
  bytes[at] = 0xdb;
  at = bytes.writeUInt32BE(length, at + 1) + length;
}
