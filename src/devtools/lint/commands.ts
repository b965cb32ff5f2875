import type { Expression } from 'luaparse';
import { words } from '../words.js';
import type { Command, ParsedScript } from './parsed-script.js';

/** Refused inside a script by every supported server. */
export const FORBIDDEN = words(`
  ACL AUTH BGREWRITEAOF BGSAVE CLIENT CONFIG DEBUG DISCARD EVAL EVALSHA EVALSHA_RO EVAL_RO EXEC FAILOVER FCALL
  FCALL_RO FUNCTION HELLO LATENCY MODULE MONITOR MULTI PSUBSCRIBE PSYNC PUNSUBSCRIBE QUIT REPLCONF REPLICAOF
  RESET ROLE SAVE SCRIPT SHUTDOWN SLAVEOF SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE SYNC UNSUBSCRIBE UNWATCH WATCH`);

export const BLOCKING = words('BLMOVE BLMPOP BLPOP BRPOP BRPOPLPUSH BZMPOP BZPOPMAX BZPOPMIN WAIT WAITAOF');

export const SCANS = words('SCAN HSCAN SSCAN ZSCAN');

/** Reply `false` when the key, field or member is missing. */
export const NULLABLE = words('GET GETDEL GETEX GETSET HGET LINDEX LPOP RPOP SPOP ZRANK ZREVRANK ZSCORE');

/** Reply with an array that holds `false` for each missing item. */
export const NULLABLE_ITEMS = words('HMGET MGET ZMSCORE');

/** Always change data. */
export const WRITES = words(`
  APPEND DECR DECRBY HINCRBY HINCRBYFLOAT HMSET HSET INCR INCRBY INCRBYFLOAT LPUSH LSET MSET PSETEX RENAME RPUSH
  SET SETBIT SETEX SETRANGE XADD ZINCRBY`);

/** May change nothing, and say so in the reply. */
export const CONDITIONAL_WRITES = words(`
  DEL GETDEL HDEL HSETNX LMOVE LPOP LREM MSETNX RPOP RPOPLPUSH SADD SETNX SMOVE SPOP SREM UNLINK XDEL ZADD ZPOPMAX
  ZPOPMIN ZREM`);

const ALL_KEYS = words(`
  DEL EXISTS MGET PFCOUNT PFMERGE SDIFF SDIFFSTORE SINTER SINTERSTORE SUNION SUNIONSTORE TOUCH UNLINK`);
const TWO_KEYS = words('COPY GEOSEARCHSTORE LCS LMOVE RENAME RENAMENX RPOPLPUSH SMOVE ZRANGESTORE');
const COUNTED_KEYS = words('LMPOP SINTERCARD ZDIFF ZINTER ZINTERCARD ZMPOP ZUNION');
const STORE_AND_COUNTED_KEYS = words('ZDIFFSTORE ZINTERSTORE ZUNIONSTORE');
const FIRST_KEY = words(`
  APPEND BITCOUNT BITFIELD BITPOS DECR DECRBY DUMP EXPIRE EXPIREAT EXPIRETIME GEOADD GEODIST GEOHASH GEOPOS
  GEORADIUS GEOSEARCH GET GETBIT GETDEL GETEX GETRANGE GETSET HDEL HEXISTS HEXPIRE HGET HGETALL HINCRBY
  HINCRBYFLOAT HKEYS HLEN HMGET HMSET HPEXPIRE HRANDFIELD HSCAN HSET HSETNX HSTRLEN HVALS INCR INCRBY INCRBYFLOAT
  LINDEX LINSERT LLEN LPOP LPOS LPUSH LPUSHX LRANGE LREM LSET LTRIM PERSIST PEXPIRE PEXPIREAT PEXPIRETIME PFADD
  PSETEX PTTL RESTORE RPOP RPUSH RPUSHX SADD SCARD SET SETBIT SETEX SETNX SETRANGE SISMEMBER SMEMBERS SMISMEMBER
  SORT SPOP SRANDMEMBER SREM SSCAN STRLEN TTL TYPE XACK XADD XAUTOCLAIM XCLAIM XDEL XLEN XPENDING XRANGE XREVRANGE
  XTRIM ZADD ZCARD ZCOUNT ZINCRBY ZLEXCOUNT ZMSCORE ZPOPMAX ZPOPMIN ZRANDMEMBER ZRANGE ZRANGEBYLEX ZRANGEBYSCORE
  ZRANK ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK
  ZSCAN ZSCORE`);

/** The arguments that name keys. None for a command that is not listed. */
export function keysOf(parsed: ParsedScript, { name, args }: Command): Expression[] {
  const counted = (at: number) => args.slice(at + 1, at + 1 + Number(parsed.constantOf(args[at]) ?? 1));
  if (FIRST_KEY.has(name)) return args.slice(0, 1);
  if (TWO_KEYS.has(name)) return args.slice(0, 2);
  if (ALL_KEYS.has(name)) return args;
  if (COUNTED_KEYS.has(name)) return counted(0);
  if (STORE_AND_COUNTED_KEYS.has(name)) return [...args.slice(0, 1), ...counted(1)];
  if (name === 'MSET' || name === 'MSETNX') return args.filter((_, i) => i % 2 === 0);
  return name === 'BITOP' ? args.slice(1) : [];
}

/** Whether the reply grows with the collection. Hashes are left out: most are records of a few fields. */
export function readsAll(parsed: ParsedScript, command: Command): boolean {
  const { name, args } = command;
  if (/^(KEYS|SMEMBERS|SDIFF|SINTER|SUNION)$/.test(name)) return true;
  if (parsed.hasOption(command, 'LIMIT', 'COUNT')) return false;
  if (/^(Z(REV)?RANGEBY(SCORE|LEX)|X(REV)?RANGE)$/.test(name)) return args.length >= 3;
  if (!/^(LRANGE|Z(REV)?RANGE)$/.test(name)) return false;
  const fromStart = Number(parsed.constantOf(args[1])) >= 0;
  return parsed.hasOption(command, 'BYSCORE', 'BYLEX') || (fromStart && parsed.constantOf(args[2]) === '-1');
}
