export type Argument = string | Buffer;

export interface ScriptCall {
  readonly command: 'evalsha' | 'eval' | 'evalsha_ro' | 'eval_ro' | 'fcall' | 'fcall_ro';
  /** A SHA, a source text or a function's name, as `command` needs. */
  readonly script: string;
  /** Without the client's `keyPrefix`. The first one routes the call. */
  readonly keys: readonly string[];
  readonly args: readonly Argument[];
  /** After this many milliseconds of silence the call rejects and its link counts as dead. */
  readonly patience: number;
  /** Strings in the reply arrive as Buffers. */
  readonly binary?: boolean;
  /** Goes to a replica where one can be reached, else to the primary. */
  readonly replica?: boolean;
}

/** What follows a call. */
export interface Sequel {
  /** Gives the outcome in the reply's place. */
  replied(reply: unknown): unknown;
  /** Gives the outcome in the error's place. `waited` is about how many milliseconds the call took. */
  failed(error: unknown, waited: number): Promise<unknown>;
}

/** What must hold a write before its call resolves. */
export interface Durability {
  /** How many replicas. */
  readonly replicas?: number | undefined;
  /** Waits for the append-only file of the primary and of those replicas. Needs Redis 7.2 or Valkey. */
  readonly aof?: boolean | undefined;
}

export interface DurableReply {
  readonly reply: unknown;
  /** False when the wait ran out or failed: the script ran, but a failover could undo it. */
  readonly confirmed: boolean;
}

/** One server, for commands that are about the server and not about a key. */
export interface ServerNode {
  /** `host:port` or a socket's path. */
  readonly address: string;
  readonly role: 'primary' | 'replica';
  /** Replies have their RESP2 shapes, and no `keyPrefix` applies. */
  send(args: readonly Argument[]): Promise<unknown>;
}

/**
 * A Redis deployment, through any client. A server's error rejects with an Error whose message is the
 * server's text. A connection never repeats a call itself, except to follow MOVED and ASK.
 */
export interface Connection {
  /** What the borrowed client puts before keys. `evaluate` applies it. */
  readonly keyPrefix: string;
  /** Whether the client may silently send a call again, so that an error proves nothing about the first copy. */
  readonly resends: boolean;
  /** Whether this is a Cluster. Known once `connect` has resolved. */
  readonly sharded: boolean;
  /** Whether a call on this key would go out now, and not into a client's offline queue. */
  isReady(key: string | undefined): boolean;
  /** One bounded attempt to become ready, shared by concurrent callers. Rejects with the cause. */
  connect(key: string | undefined): Promise<void>;
  /** Integers in the reply are numbers, whatever the client's reply options. */
  evaluate(call: ScriptCall): Promise<unknown>;
  /**
   * As `evaluate` followed by the call's sequel, with the fewest checks and promises: beside a bare client, each
   * shows. Undefined, with nothing sent, unless the call is a plain one that would go out now.
   */
  evaluateNow?(call: ScriptCall & Sequel): Promise<unknown> | undefined;
  /** Every server of the deployment that can be reached, replicas too. */
  nodes(): Promise<ServerNode[]>;
  /** A connection of redatom's own to the same deployment, if the client's settings can be copied. */
  own(): OwnConnection | undefined;
  /** Ends every socket and timer that redatom opened. A borrowed client stays open. */
  close(): Promise<void>;
}

/** A connection that redatom may block and subscribe on. */
export interface OwnConnection extends Connection {
  /** Sends the call and one WAIT of at most `wait` ms in the same write, on a link kept for that. */
  evaluateDurably(call: ScriptCall, durability: Durability, wait: number): Promise<DurableReply>;
  /**
   * Listens on one link shared by all channels, and returns the function that stops. It never throws, and
   * keeps trying through outages. `listener` is called without a message each time the subscription starts
   * or resumes, because messages may have been missed.
   */
  subscribe(channel: string, listener: (message?: string) => void): () => void;
  /** As `subscribe`, for SPUBLISH in a Cluster of Redis 7 or later. Elsewhere `listener` is never called. */
  subscribeSharded(channel: string, listener: (message?: string) => void): () => void;
}

/** A call failed before any server could have run it, for instance while its link was being opened. */
export class NotSentError extends Error {}
