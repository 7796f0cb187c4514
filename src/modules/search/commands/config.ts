// FT.CONFIG, which knows the settings by their names from before Redis 8.
import type { Call } from "../../../engine/call.ts";
import type { Engine } from "../../../engine/engine.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Config } from "../../../settings/config.ts";
import { SettingError, yesNo } from "../../../settings/kinds.ts";
import type { Setting } from "../../../settings/setting.ts";
import { matchesGlob } from "../../../structures/glob.ts";
import { NO_ARGUMENT, NOT_CONVERTIBLE, OUT_OF_BOUNDS } from "../arguments.ts";
import { maxAggregateResults, maxSearchResults, searchSettings } from "../settings.ts";
import { type Report, writeReport } from "../values.ts";
import { command } from "./family.ts";

/** Other old names are the new ones in capitals, with underscores. */
const IRREGULAR_NAMES: Record<string, string> = {
  "ext-load": "EXTLOAD",
  "fork-gc-sleep-before-exit": "FORKGC_SLEEP_BEFORE_EXIT",
  "friso-ini": "FRISOINI",
  "gc-scan-size": "GCSCANSIZE",
  "io-threads": "SEARCH_IO_THREADS",
  "max-aggregate-results": "MAXAGGREGATERESULTS",
  "max-doctablesize": "MAXDOCTABLESIZE",
  "max-prefix-expansions": "MAXPREFIXEXPANSIONS",
  "max-search-results": "MAXSEARCHRESULTS",
  "min-prefix": "MINPREFIX",
  "min-stem-len": "MINSTEMLEN",
  "no-gc": "NOGC",
  threads: "SEARCH_THREADS",
};

const SECOND_NAMES: Record<string, string[] | undefined> = {
  "_fork-gc-clean-numeric-empty-nodes": ["FORK_GC_CLEAN_NUMERIC_EMPTY_NODES"],
  "max-prefix-expansions": ["MAXEXPANSIONS"],
  "workers-priority-bias-threshold": ["PRIVILEGED_THREADS_NUM"],
};

const SETTINGS = new Map<string, Setting>(
  searchSettings.flatMap((setting) => {
    const name = setting.name.slice("search-".length);
    const names = [IRREGULAR_NAMES[name] ?? name.toUpperCase().replaceAll("-", "_"), ...(SECOND_NAMES[name] ?? [])];
    return names.map((each) => [each, setting] as const);
  }),
);

/** For these, -1 stands for the most. */
const LIMITS: Setting[] = [maxSearchResults, maxAggregateResults];
const UNLIMITED = String(2 ** 31);

function textOf(config: Config, setting: Setting): string | null {
  const text = config.text(setting);
  if (setting.kind === yesNo) return String(text === "yes");
  return LIMITS.includes(setting) && text === UNLIMITED ? "unlimited" : text || null;
}

function parseValue(name: string, setting: Setting, given: string): unknown {
  try {
    if (setting.kind === yesNo) return yesNo.parse(given.replace(/^true$/i, "yes").replace(/^false$/i, "no"));
    return setting.kind.parse(LIMITS.includes(setting) && /^-\d+$/.test(given) ? UNLIMITED : given);
  } catch (error) {
    if (!(error instanceof SettingError)) throw error;
    if (error.message.includes("parsed")) throw new ReplyError(NOT_CONVERTIBLE);
    if (error.message.includes("one of")) throw new ReplyError(`Invalid ${name} value`);
    const range = /between.*/.exec(error.message)?.[0];
    throw new ReplyError(range ? `${OUT_OF_BOUNDS}: ${name} must be ${range}` : error.message);
  }
}

/** The settings that each engine's log has pointed to. */
class Hints {
  private readonly logged = new Set<string>();

  constructor(private readonly engine: Engine) {}

  give(verb: "GET" | "SET", { name }: Setting): void {
    const hint = `FT.CONFIG is deprecated, please use CONFIG ${verb} ${name} instead`;
    if (!this.logged.has(hint)) this.engine.host.log("notice", hint);
    this.logged.add(hint);
  }
}

function list({ args, engine, reply }: Call, isHelp: boolean): void {
  const pattern = Bytes.from(args.text(2).toUpperCase());
  const found = [...SETTINGS].filter(([name]) => matchesGlob(pattern, Bytes.from(name)));
  if (found.length === 1 && !isHelp) engine.service(Hints).give("GET", found[0][1]);
  const entries = found.map(([name, setting]): [string, Report] => {
    const value = textOf(engine.config, setting);
    return [name, isHelp ? { Description: setting.summary, Value: value } : value];
  });
  if (reply.protocol === 3) return writeReport(reply, Object.fromEntries(entries));
  const flat = (item: Report): Report[] => (isHelp ? Object.entries(item as Record<string, Report>).flat() : [item]);
  writeReport(
    reply,
    entries.map(([name, item]) => [name, ...flat(item)]),
  );
}

const listing = { complexity: "O(N) for N settings", arguments: "pattern", arity: 3 };

export const configCommands = [
  command({
    ...listing,
    name: "ft.config|get",
    summary: "Returns settings of search by their old names.",
    flags: ["readonly", "admin"],
    run: (call) => list(call, false),
  }),
  command({
    ...listing,
    name: "ft.config|help",
    summary: "Describes settings of search by their old names.",
    flags: ["readonly", "admin"],
    run: (call) => list(call, true),
  }),
  command({
    name: "ft.config|set",
    summary: "Changes a setting of search by its old name.",
    complexity: "O(1)",
    arguments: "name value",
    arity: -3,
    flags: ["admin"],
    run({ args, engine, reply }) {
      const setting = SETTINGS.get(args.text(2).toUpperCase());
      if (setting === undefined) throw new ReplyError("Invalid option");
      if (setting.isFixed) throw new ReplyError("Not modifiable at runtime");
      if (args.count === 3) throw new ReplyError(NO_ARGUMENT);
      engine.config.set(setting, parseValue(args.text(2).toUpperCase(), setting, args.text(3)));
      engine.service(Hints).give("SET", setting);
      reply.status(args.count > 4 ? "EXCESSARGS" : "OK");
    },
  }),
];
