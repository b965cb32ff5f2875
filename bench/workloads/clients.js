// Each library is imported only by the process that measures it.

export async function openRedatom({ url, probe, prefix, durability }) {
  const { Redatom } = await import('redatom');
  return new Redatom(probe ?? url, { prefix, durability });
}

async function nodeRedis({ url, cluster }) {
  const { createClient, createCluster } = await import('redis');
  // By default each command gets a timeout of its own.
  const commandOptions = { timeout: undefined };
  const lean = { RESP: 2, maintNotifications: 'disabled', commandOptions };
  const client = cluster
    ? createCluster({ ...lean, rootNodes: [{ url }], defaults: credentials(url) })
    : createClient({ ...lean, url });
  await client.connect();
  return { client, send: (words) => client.sendCommand(words) };
}

async function ioredis({ url, cluster, setup }) {
  const { Cluster, Redis } = await import('ioredis');
  const options = { enableAutoPipelining: setup.endsWith('auto-pipelining') };
  const client = cluster
    ? new Cluster([url], { ...options, redisOptions: credentials(url) })
    : new Redis(url, { ...options, maxRetriesPerRequest: null });
  await client.ping();
  return { client, send: (words) => client[words[0]](words.slice(1)) };
}

function credentials(url) {
  const { username, password } = new URL(url);
  return {
    username: decodeURIComponent(username) || undefined,
    password: decodeURIComponent(password) || undefined,
  };
}

/** The client that `context.setup` names. `send` takes a command's words, its name in lower case. */
export function openClient(context) {
  return context.setup.startsWith('ioredis') ? ioredis(context) : nodeRedis(context);
}

/** Loads a script, and gives the words of a call to it up to its first argument. */
export async function loadScript(send, source, keys) {
  return ['evalsha', await send(['script', 'load', source]), String(keys.length), ...keys];
}

/** `count` names, made before the clock starts. */
export const names = (kind, count) => Array.from({ length: count }, (_, index) => `${kind}-${index}`);

export const isOk = (result) => result.ok;

/** Maps a long list through a call, a thousand at a time. */
export async function mapAll(items, call) {
  const results = [];
  for (let from = 0; from < items.length; from += 1000) {
    results.push(...(await Promise.all(items.slice(from, from + 1000).map(call))));
  }
  return results;
}
