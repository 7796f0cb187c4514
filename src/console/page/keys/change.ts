// The one way that the page changes a value: a script that first checks what the user believes, and then writes.
import type { Bytes } from "../../../client/text.ts";
import { ask, asList, isUnknownCommand } from "../api.ts";
import { keyLabel, preview } from "../display.ts";

export interface KeyRef {
  db: number;
  key: Bytes;
}

/** What the viewer of each type is given. */
export interface ViewerProps {
  target: KeyRef;
  type: string;
  onChange(): void;
}

export interface Check {
  read: Bytes[];
  expected: Bytes | null;
  /** What to ask when the read gives something else. It throws where going on is not the user's to choose. */
  question(found: Bytes | null): string;
}

export interface Change {
  checks?: Check[];
  writes: Bytes[][];
}

// After the number of checks, each command is its number of words and then the words. A check's first word is the
// reply that it expects: "=" and the value, or nothing for a nil. A script is not undone by an error, so the user's
// rights are checked before the first write.
const SCRIPT = `
local commands, at, checks = {}, 2, tonumber(ARGV[1])
while at <= #ARGV do
  table.insert(commands, { unpack(ARGV, at + 1, at + ARGV[at]) })
  at = at + ARGV[at] + 1
end
local function call(...)
  local reply = redis.call(...)
  if type(reply) == 'table' then return reply.ok or reply[1] or false end
  return reply
end
for i = 1, checks do
  local reply = call(unpack(commands[i], 2))
  if type(reply) == 'number' then reply = string.format('%.0f', reply) end
  if (reply and '=' .. reply or '') ~= commands[i][1] then return { i - 1, reply } end
end
for i = checks + 1, #commands do
  if redis.acl_check_cmd and not redis.acl_check_cmd(unpack(commands[i])) then
    return redis.error_reply('NOPERM This user may not run ' .. commands[i][1] .. ' here, so nothing was saved.')
  end
end
for i = checks + 1, #commands do
  if not call(unpack(commands[i])) then return redis.error_reply('ERR The server did not take the value.') end
end`;

export function refuse(reason: string): never {
  throw new Error(`${reason}, so nothing was saved.`);
}

/** The value is still what the page shows. `absent` is what the read gives once it is gone. */
export const unchanged = (read: Bytes[], expected: Bytes, absent: Bytes | null = null): Check => ({
  read,
  expected,
  question: (found) =>
    found === absent
      ? refuse("The value is gone")
      : `Another client has changed the value to:\n\n${preview(found ?? "")}\n\nGo on, and lose that change?`,
});

/** Like `unchanged`, for an item that is known by its index. Going on may change another item than the user chose. */
export const unmoved = (read: Bytes[], expected: Bytes, absent: Bytes | null = null): Check => ({
  read,
  expected,
  question: (found) =>
    found === absent
      ? refuse("The item is gone, or has moved")
      : `The item has changed, or another has moved into its place. There is now:\n\n${preview(found ?? "")}\n\nGo on, and change that?`,
});

/** Nothing has the name yet. */
export const vacant = (read: Bytes[], name: Bytes, absent: Bytes | null = null): Check => ({
  read,
  expected: absent,
  question: () => `${keyLabel(name)} exists already. Replace it?`,
});

function explainEval(error: Error): never {
  const needs = "The console edits values with EVAL, which";
  if (/^NOPERM .*'eval' command/.test(error.message)) refuse(`${needs} this user may not run (ACL rule +eval)`);
  if (isUnknownCommand(error.message)) refuse(`${needs} this server does not have`);
  throw error;
}

/** Makes all of a change or none of it, and only while the key is of `type`. That is "none" for a new key. */
export async function apply({ db, key }: KeyRef, type: string, { checks = [], writes }: Change): Promise<void> {
  const otherType = (found: Bytes | null): never => {
    if (type === "none") refuse("A key with that name exists already");
    refuse(found === "none" ? "The key is gone" : "The key has another type now");
  };
  const all: Check[] = [{ read: ["TYPE", key], expected: type, question: otherType }, ...checks];
  for (;;) {
    const reads = all.map(({ read, expected }) => [expected === null ? "" : `=${expected}`, ...read]);
    const words = [...reads, ...writes].flatMap((command) => [String(command.length), ...command]);
    const failed = await ask({ db }, "EVAL", SCRIPT, "1", key, String(all.length), ...words).catch(explainEval);
    if (failed === null) return;
    const [index, found] = asList(failed) as [string, Bytes | null];
    const check = all[Number(index)];
    if (!confirm(check.question(found))) refuse("You cancelled");
    all[Number(index)] = { ...check, expected: found };
  }
}
