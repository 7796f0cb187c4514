// Redis's slow log, and Valkey's logs of large requests and replies beside it.
import type { Call } from "../../engine/call.ts";
import { type Command, Flag, type FlagName, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Measurement } from "../../engine/timing.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { ReplyValue } from "../../protocol/reply.ts";
import { integer } from "../../settings/kinds.ts";
import { type Setting, setting } from "../../settings/setting.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";
import { ON_ALL_NODES } from "../traits.ts";
import { shownArgument } from "./monitor.ts";

const DEFAULT_COUNT = 10;
const TYPES = ["slow", "large-request", "large-reply"] as const;
type LogType = (typeof TYPES)[number];

function threshold(names: string, summary: string, byDefault: string): Setting<number> {
  const [name, ...aliases] = names.split(" ");
  return { name, aliases, summary: `${summary} -1 turns that off.`, kind: integer(-1, 2 ** 63), default: byDefault };
}

function maxLength(names: string, log: string): Setting<number> {
  const [name, ...aliases] = names.split(" ");
  return { name, aliases, summary: `How many entries ${log} keeps.`, kind: integer(0, 2 ** 63), default: "128" };
}

export const THRESHOLDS: Record<LogType, Setting<number>> = {
  slow: threshold(
    "slowlog-log-slower-than commandlog-execution-slower-than",
    "A command that takes this many microseconds enters the slow log.",
    "10000",
  ),
  "large-request": threshold(
    "commandlog-request-larger-than",
    "A request of this many bytes enters COMMANDLOG.",
    "1048576",
  ),
  "large-reply": threshold("commandlog-reply-larger-than", "A reply of this many bytes enters COMMANDLOG.", "1048576"),
};

const MAX_LENGTHS: Record<LogType, Setting<number>> = {
  slow: maxLength("slowlog-max-len commandlog-slow-execution-max-len", "the slow log"),
  "large-request": maxLength("commandlog-large-request-max-len", "the log of large requests"),
  "large-reply": maxLength("commandlog-large-reply-max-len", "the log of large replies"),
};

const maxWords = setting({
  name: "slowlog-entry-max-argc",
  summary: "How many of a command's words an entry of the slow log keeps.",
  kind: integer(2),
  default: "32",
});

const maxWordBytes = setting({
  name: "slowlog-entry-max-string-len",
  summary: "How many bytes of each word an entry of the slow log keeps.",
  kind: integer(1, 2 ** 63),
  default: "128",
});

export const commandLogSettings = [...Object.values(THRESHOLDS), ...Object.values(MAX_LENGTHS), maxWords, maxWordBytes];

function shortenedWords(call: Call): string[] {
  const { count } = call.args;
  const [maxCount, maxBytes] = [maxWords, maxWordBytes].map((limit) => call.engine.config.get(limit));
  const keptCount = count > maxCount ? maxCount - 1 : count;
  const words = Array.from({ length: keptCount }, (_, index) => {
    const word = shownArgument(call, index);
    const start = word.asBuffer().toString("latin1", 0, maxBytes);
    return word.length > maxBytes ? `${start}... (${word.length - maxBytes} more bytes)` : start;
  });
  return keptCount < count ? [...words, `... (${count - keptCount} more arguments)`] : words;
}

class Log {
  /** By id. The ids are consecutive, and end just below `nextId`. */
  readonly entries = new Map<number, ReplyValue[]>();
  private nextId = 0;

  add(fields: ReplyValue[], maxCount: number): void {
    this.entries.set(this.nextId, [this.nextId++, ...fields]);
    while (this.entries.size > maxCount) this.entries.delete(this.nextId - this.entries.size);
  }

  /** Newest first. -1 gives all. */
  latest(count: number): ReplyValue[][] {
    const length = count < 0 ? this.entries.size : Math.min(count, this.entries.size);
    return Array.from({ length }, (_, age) => this.entries.get(this.nextId - 1 - age) ?? []);
  }
}

/** What has entered the slow log since the statistics were reset. */
class SlowTotals {
  count = 0;
  sumMs = 0;
  maxMs = 0;

  add(durationMs: number): void {
    this.count++;
    this.sumMs += durationMs;
    this.maxMs = Math.max(this.maxMs, durationMs);
  }
}

export class CommandLogs {
  readonly byType: Record<LogType, Log> = { slow: new Log(), "large-request": new Log(), "large-reply": new Log() };
  slowTotals = new SlowTotals();
  readonly slowTotalsByName = new Map<string, SlowTotals>();

  constructor(private readonly engine: Engine) {
    engine.hooks.statisticsReset.add(() => {
      this.slowTotals = new SlowTotals();
      this.slowTotalsByName.clear();
    });
  }

  note({ call, durationUs, replyBytes }: Measurement): void {
    // A blocking command enters when it is served.
    if (call.client.waiter?.isWaiting || call.command.has(Flag.skip_slowlog)) return;
    if (this.enter("slow", call, Math.round(durationUs))) {
      const own = this.slowTotalsByName.get(call.command.name) ?? new SlowTotals();
      this.slowTotalsByName.set(call.command.name, own);
      for (const totals of [own, this.slowTotals]) totals.add(durationUs / 1000);
    }
    // What a script sends and gets never crosses the network.
    if (call.origin === "script") return;
    this.enter("large-request", call, encodedBytes(call));
    this.enter("large-reply", call, replyBytes);
  }

  private enter(type: LogType, call: Call, amount: number): boolean {
    const { config, host } = this.engine;
    const least = config.get(THRESHOLDS[type]);
    if (least < 0 || amount < least) return false;
    const { transport, name } = call.client;
    const fields = [Math.floor(host.nowMs() / 1000), amount, shortenedWords(call), transport.address, name];
    this.byType[type].add(fields, config.get(MAX_LENGTHS[type]));
    return true;
  }
}

/** The size of a request in RESP. */
export function encodedBytes({ args }: Call): number {
  const headerBytes = (count: number): number => String(count).length + "$\r\n".length;
  let sizeBytes = headerBytes(args.count);
  for (let index = 0; index < args.count; index++) {
    const { length } = args.at(index);
    sizeBytes += headerBytes(length) + length + "\r\n".length;
  }
  return sizeBytes;
}

const command = family("server");
const BAD_COUNT = new ReplyError("ERR count should be greater than or equal to -1");
const BAD_TYPE = new ReplyError(`ERR type should be one of the following: ${TYPES.join(", ")}`);

/** COMMANDLOG's subcommands are SLOWLOG's, with the type of log as their last argument. */
function logCommands(container: "slowlog" | "commandlog"): Command[] {
  const hasType = container === "commandlog";
  const typeSyntax = hasType ? "<SLOW | LARGE-REQUEST | LARGE-REPLY>" : undefined;
  const which = hasType ? "a log of slow commands, large requests or large replies" : "the slow log";
  const logOf = ({ args, engine }: Call): Log =>
    engine.service(CommandLogs).byType[hasType ? args.option(args.count - 1, TYPES, BAD_TYPE) : "slow"];
  const shared = {
    since: hasType ? undefined : "2.2.12",
    complexity: "O(1)",
    arguments: typeSyntax,
    arity: hasType ? 3 : 2,
    flags: ["admin", "loading", "stale"] satisfies FlagName[],
  };
  return [
    command({
      ...shared,
      name: `${container}|get`,
      complexity: "O(N) for N items returned",
      summary: `Returns the newest entries of ${which}: ${hasType ? "so many" : "ten"}, or all for -1.`,
      arguments: hasType ? `count ${typeSyntax}` : "[count]",
      arity: hasType ? 4 : -2,
      tips: ["request_policy:all_nodes", "nondeterministic_output"],
      run(call) {
        const { args, reply } = call;
        if (!hasType) checkArgumentLimit(args, 3);
        const count = args.count > 2 ? args.integerBetween(2, -1, 2 ** 63, BAD_COUNT) : DEFAULT_COUNT;
        reply.value(logOf(call).latest(count));
      },
    }),
    command({
      ...shared,
      name: `${container}|len`,
      summary: `Returns the number of entries in ${which}.`,
      tips: ["request_policy:all_nodes", "response_policy:agg_sum", "nondeterministic_output"],
      run: (call) => call.reply.integer(logOf(call).entries.size),
    }),
    command({
      ...shared,
      name: `${container}|reset`,
      summary: `Empties ${which}.`,
      tips: ON_ALL_NODES,
      run(call) {
        logOf(call).entries.clear();
        call.reply.ok();
      },
    }),
  ];
}

export const commandLogCommands = [...logCommands("slowlog"), ...logCommands("commandlog")];
