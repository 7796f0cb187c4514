import type { Call } from "../../engine/call.ts";
import { Flag, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { ReplyValue } from "../../protocol/reply.ts";
import { integer } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";
import { ON_ALL_NODES } from "../traits.ts";
import { shownArgument } from "./redaction.ts";

const command = family("server");
const MAX_WORDS = 32;
const MAX_WORD_BYTES = 128;
const DEFAULT_COUNT = 10;

export const slowlogLogSlowerThan = setting({
  name: "slowlog-log-slower-than",
  summary: "A command that takes this many microseconds enters the slow log. -1 turns the log off.",
  kind: integer(-1, 2 ** 63),
  default: "10000",
});

export const slowlogMaxLen = setting({
  name: "slowlog-max-len",
  summary: "How many entries the slow log keeps.",
  kind: integer(0, 2 ** 63),
  default: "128",
});

function shortenedWords(call: Call): string[] {
  const { count } = call.args;
  const keptCount = count > MAX_WORDS ? MAX_WORDS - 1 : count;
  const words = Array.from({ length: keptCount }, (_, index) => {
    const word = shownArgument(call, index);
    const start = word.asBuffer().toString("latin1", 0, MAX_WORD_BYTES);
    return word.length > MAX_WORD_BYTES ? `${start}... (${word.length - MAX_WORD_BYTES} more bytes)` : start;
  });
  return keptCount < count ? [...words, `... (${count - keptCount} more arguments)`] : words;
}

export class SlowLog {
  /** By id. The ids are consecutive, and end just below `nextId`. */
  readonly entries = new Map<number, ReplyValue>();
  private nextId = 0;

  constructor(private readonly engine: Engine) {}

  note(call: Call, durationUs: number): void {
    const { config, host } = this.engine;
    const { client } = call;
    const thresholdUs = config.get(slowlogLogSlowerThan);
    if (thresholdUs < 0 || durationUs < thresholdUs || call.command.has(Flag.skip_slowlog)) return;
    // A blocking command enters when it is served.
    if (client.waiter?.isWaiting) return;
    const id = this.nextId++;
    const seconds = Math.floor(host.nowMs() / 1000);
    this.entries.set(id, [
      id,
      seconds,
      Math.round(durationUs),
      shortenedWords(call),
      client.transport.address,
      client.name,
    ]);
    while (this.entries.size > config.get(slowlogMaxLen)) this.entries.delete(this.nextId - this.entries.size);
  }
}

const get = command({
  name: "slowlog|get",
  summary: "Returns the newest entries of the slow log: ten, or all for -1.",
  since: "2.2.12",
  complexity: "O(N) for N items returned",
  arguments: "[count]",
  arity: -2,
  flags: ["admin", "loading", "stale"],
  tips: ["request_policy:all_nodes", "nondeterministic_output"],
  run({ args, engine, reply }) {
    checkArgumentLimit(args, 3);
    const badCount = new ReplyError("ERR count should be greater than or equal to -1");
    const count = args.count === 3 ? args.integerBetween(2, -1, 2 ** 63, badCount) : DEFAULT_COUNT;
    const newestFirst = [...engine.service(SlowLog).entries.values()].reverse();
    reply.value(count < 0 ? newestFirst : newestFirst.slice(0, count));
  },
});

const len = command({
  name: "slowlog|len",
  summary: "Returns the number of entries in the slow log.",
  since: "2.2.12",
  complexity: "O(1)",
  arity: 2,
  flags: ["admin", "loading", "stale"],
  tips: ["request_policy:all_nodes", "response_policy:agg_sum", "nondeterministic_output"],
  run({ engine, reply }) {
    reply.integer(engine.service(SlowLog).entries.size);
  },
});

const reset = command({
  name: "slowlog|reset",
  summary: "Empties the slow log.",
  since: "2.2.12",
  complexity: "O(1)",
  arity: 2,
  flags: ["admin", "loading", "stale"],
  tips: ON_ALL_NODES,
  run({ engine, reply }) {
    engine.service(SlowLog).entries.clear();
    reply.ok();
  },
});

export const slowlogCommands = [get, len, reset];
