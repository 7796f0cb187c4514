// Redis's modules are built in. This answers for them where a config file or a client expects modules.
import { type Command, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { type Kind, SettingError } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { enableModuleCommand, isOpenTo } from "./protection.ts";

interface BuiltInModule {
  /** The names of its library file, and of Valkey's like of it. */
  readonly file: RegExp;
  /** How the names of its settings start. */
  readonly prefixes: readonly string[];
}

const BUILT_IN: BuiltInModule[] = [
  { file: /^(redis|re|valkey)?bloom/, prefixes: ["bf", ""] },
  { file: /^(redis|re|valkey)?json/, prefixes: ["json"] },
  { file: /^(redis?|valkey)?search/, prefixes: ["search"] },
  { file: /^(redis)?timeseries/, prefixes: ["ts"] },
  { file: /^(vset|vectorset)/, prefixes: ["vset"] },
  { file: /^rediscell/, prefixes: [] },
];
const NOT_BUILT_IN =
  "Modules cannot be loaded. JSON, search, time series, Bloom filters, vector sets and CL.THROTTLE are built in";

/** The arguments whose settings are not simply their own names. Both are spelled as `squeeze` leaves them. */
const RENAMED_ARGUMENTS: Record<string, string | undefined> = {
  chunktype: "encoding",
  dialect: "defaultdialect",
  maxexpansions: "maxprefixexpansions",
  forkgcrunninginterval: "forkgcruninterval",
  privilegedthreadsnum: "workersprioritybiasthreshold",
  searchthreads: "threads",
  searchiothreads: "iothreads",
};
const ARGUMENTS_WITHOUT_VALUE = ["nogc", "no_mem_pools", "fork_gc_clean_numeric_empty_nodes"];
const SWITCH_VALUES = new Map([
  ["true", "yes"],
  ["false", "no"],
]);

function squeeze(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "");
}

function moduleOf(path: string): BuiltInModule | undefined {
  const fileName = squeeze(path.replace(/^.*[/\\]/, "")).replace(/^lib/, "");
  return BUILT_IN.find(({ file }) => file.test(fileName));
}

/** A module's arguments are older spellings of its settings: `RETENTION_POLICY 20` is `ts-retention-policy 20`. */
function settingsOf([path, ...words]: readonly string[], names: Iterable<string>): [string, string][] {
  const bySqueezed = new Map(Array.from(words.length > 0 ? names : [], (name) => [squeeze(name), name]));
  const found: [string, string][] = [];
  for (let index = 0; index < words.length; index++) {
    const argument = RENAMED_ARGUMENTS[squeeze(words[index])] ?? squeeze(words[index]);
    const candidates = moduleOf(path)?.prefixes.map((prefix) => bySqueezed.get(prefix + argument));
    const name = candidates?.find((each) => each && /^(bf|cf|json|search|ts|vset)-/.test(each));
    if (!name) throw new SettingError(`the module's argument '${words[index]}' is not supported`);
    if (ARGUMENTS_WITHOUT_VALUE.includes(words[index].toLowerCase())) found.push([name, "yes"]);
    else if (++index === words.length) throw new SettingError(`'${words[index - 1]}' needs a value`);
    else if (argument === "partialindexeddocs") found.push([name, words[index] === "0" ? "no" : "yes"]);
    else found.push([name, SWITCH_VALUES.get(words[index].toLowerCase()) ?? words[index]]);
  }
  return found;
}

const moduleLines: Kind<(readonly string[])[]> = {
  parse: () => [],
  parseLine(words) {
    if (words.length === 0) throw new SettingError("wrong number of arguments");
    if (words[0] !== "" && !moduleOf(words[0])) throw new SettingError(NOT_BUILT_IN);
    return [words];
  },
  implied: settingsOf,
  format: (lines) => lines.flat().join(" "),
  formatLines: (lines) => lines.map((words) => [...words]),
  merge: (earlier, later) => [...earlier, ...later],
};

export const loadModule = setting({
  name: "loadmodule",
  summary: "Accepted for a module that is built in, whose arguments then apply. The file is never opened.",
  kind: moduleLines,
  default: "",
  isFixed: true,
  isHidden: true,
});

/** Clients read this list to learn which families of commands there are. */
export function listModules({ catalog }: Engine): { name: string; ver: number; path: string; args: never[] }[] {
  return catalog.features.flatMap(({ module }) =>
    module ? { name: module.name, ver: module.version, path: "", args: [] } : [],
  );
}

const command = family("server");

const list = command({
  name: "module|list",
  since: "4.0.0",
  complexity: "O(1)",
  summary: "Lists the modules of Redis that are built in.",
  arity: 2,
  flags: ["admin", "noscript"],
  tips: ["nondeterministic_output_order"],
  run({ engine, reply }) {
    reply.value(listModules(engine));
  },
});

const CLOSED = new ReplyError(
  'ERR MODULE command not allowed. If the enable-module-command option is set to "local", you can run it from a local connection, otherwise you need to set this option in the configuration file, and then restart the server.',
);

function loading(verb: string, since: string, syntax: string): Command {
  return command({
    name: `module|${verb}`,
    since,
    complexity: "O(1)",
    summary: "Accepts a module that is built in, without arguments. No other can be loaded.",
    arguments: syntax,
    arity: -3,
    flags: ["admin", "noscript", "no_async_loading"],
    run({ args, client, reply }) {
      if (!isOpenTo(client, enableModuleCommand)) throw CLOSED;
      if (!moduleOf(args.text(2))) throw new ReplyError(`ERR Error loading the extension. ${NOT_BUILT_IN}`);
      if (args.count > 3) throw new ReplyError("ERR The module is built in. Change its settings with CONFIG SET");
      reply.ok();
    },
  });
}

const unload = command({
  name: "module|unload",
  since: "4.0.0",
  complexity: "O(1)",
  summary: "Is refused, since modules are built in.",
  arguments: "name",
  arity: 3,
  flags: ["admin", "noscript", "no_async_loading"],
  run({ client }) {
    if (!isOpenTo(client, enableModuleCommand)) throw CLOSED;
    throw new ReplyError("ERR Error unloading module: modules are built in. An ACL rule can forbid their commands");
  },
});

export const moduleCommands = [
  list,
  loading("load", "4.0.0", "path [arg [arg ...]]"),
  loading("loadex", "7.0.0", "path [CONFIG name value [CONFIG name value ...]] [ARGS arg [arg ...]]"),
  unload,
];
