import type { Argument, Connection } from "./link/driver.ts";
import type { Link } from "./link/index.ts";
import { Script } from "./script.ts";

export type Words = [command: string, ...args: Argument[]];

/** Keys under watch. Commands name them with the client's prefix. */
export interface Watch {
  read(words: Words): Promise<unknown>;
  /** False if a key has changed. It also runs with no writes, to prove that the reads saw one state. */
  commit(writes: Words[]): Promise<boolean>;
}

function writeFailed(cause: Error): Error {
  return new Error(`A write failed, and the others were applied: ${cause.message}`, { cause });
}

export async function watchOn(connection: Connection, fullKeys: string[]): Promise<Watch> {
  await connection.call("WATCH", ...fullKeys);
  return {
    read: (words) => connection.call(...words),
    async commit(writes) {
      // Awaited alone: after a refused MULTI the writes would run one by one, unguarded.
      await connection.call("MULTI");
      const queued = writes.map((words) => connection.call(...words));
      const replies = (await Promise.all([...queued, connection.call("EXEC")])).at(-1) as unknown[] | null;
      const failure = replies?.find((reply) => reply instanceof Error);
      if (failure) throw writeFailed(failure);
      return replies !== null;
    },
  };
}

const FINGERPRINT = `
local fingerprint = ''
for _, key in ipairs(KEYS) do
  fingerprint = redis.sha1hex(fingerprint .. redis.call('PEXPIRETIME', key) .. ' ' .. (redis.call('DUMP', key) or ''))
end
`;

const BEGIN = new Script(FINGERPRINT, "return {fingerprint}");

const READ = new Script(FINGERPRINT, "return {fingerprint, redis.call(unpack(ARGV))}");

// After the fingerprint, each write is its number of words and then the words.
const COMMIT = new Script(
  FINGERPRINT,
  `
if fingerprint ~= ARGV[1] then return {'changed'} end
local function eachWrite(visit)
  local at = 2
  while at <= #ARGV do
    visit(unpack(ARGV, at + 1, at + ARGV[at]))
    at = at + ARGV[at] + 1
  end
end
eachWrite(function(name, ...)
  if not redis.acl_check_cmd(name, ...) then error({err = 'NOPERM The user may not run ' .. name .. ' on this key'}) end
end)
local failure
eachWrite(function(...)
  local reply = redis.pcall(...)
  failure = failure or (type(reply) == 'table' and reply.err)
end)
return {'done', failure or nil}
`,
);

/** Stands in for WATCH on the user's own connection, which others share: each step checks that the values are the same. */
export async function watchByValue(link: Link, keys: string[]): Promise<Watch> {
  const [fingerprint] = await BEGIN.run(link, keys);
  let hasChanged = false;
  return {
    async read(words) {
      const [seen, reply] = (await READ.evaluate(link, keys, words)) as unknown[];
      hasChanged ||= seen !== fingerprint;
      return reply;
    },
    async commit(writes) {
      if (hasChanged) return false;
      const args = [fingerprint, ...writes.flatMap((words) => [String(words.length), ...words])];
      const [outcome, failure] = (await COMMIT.evaluate(link, keys, args)) as string[];
      if (failure) throw writeFailed(new Error(failure));
      return outcome === "done";
    },
  };
}
