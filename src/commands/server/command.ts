import type { Call } from "../../engine/call.ts";
import { type Command, type CommandDeclaration, Flag, family } from "../../engine/command.ts";
import { Bytes } from "../../memory/bytes.ts";
import { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { matchesGlob } from "../../structures/glob.ts";
import { writeCommandDocs } from "./command-docs.ts";
import { writeCommandInfo, writeStatusSet } from "./command-info.ts";

const IN_ANY_ORDER = ["nondeterministic_output_order"];

function command(declaration: Omit<CommandDeclaration, "flags">): Command {
  return family("server", "connection")({ ...declaration, flags: ["loading", "stale"] });
}

/** The commands that the arguments name, or all when they name none. */
function namedCommands({ args, engine: { commands } }: Call): (Command | undefined)[] {
  return args.count <= 2 ? commands.commands : args.texts(2).map((name) => commands.byName.get(name.toLowerCase()));
}

function describeNamed(call: Call): void {
  const { reply } = call;
  const named = namedCommands(call);
  reply.array(named.length);
  for (const each of named) {
    if (each) writeCommandInfo(reply, each);
    else reply.null();
  }
}

export const all = command({
  name: "command",
  summary: "Returns the arity, flags, keys and categories of every command.",
  since: "2.8.13",
  complexity: "O(N) for N commands",
  arity: -1,
  tips: IN_ANY_ORDER,
  run: describeNamed,
});

export const info = command({
  name: "command|info",
  summary: "Returns the arity, flags, keys and categories of commands.",
  since: "2.8.13",
  complexity: "O(N) for N commands",
  arguments: "[command-name [command-name ...]]",
  arity: -2,
  tips: IN_ANY_ORDER,
  run: describeNamed,
});

export const docs = command({
  name: "command|docs",
  summary: "Returns the summary and arguments of commands.",
  since: "7.0.0",
  complexity: "O(N) for N commands",
  arguments: "[command-name [command-name ...]]",
  arity: -2,
  tips: IN_ANY_ORDER,
  run(call) {
    writeCommandDocs(
      call.reply,
      namedCommands(call).filter((each) => each !== undefined),
    );
  },
});

export const count = command({
  name: "command|count",
  summary: "Returns the number of commands.",
  since: "2.8.13",
  complexity: "O(1)",
  arity: 2,
  run({ engine, reply }) {
    reply.integer(engine.commands.commands.length);
  },
});

function readFilter(args: Args): (command: Command) => boolean {
  if (args.count === 2) return () => true;
  if (args.count !== 5 || !args.is(2, "filterby")) throw SYNTAX_ERROR;
  const kind = args.option(3, ["module", "aclcat", "pattern"]);
  const wanted = args.text(4).toLowerCase();
  const pattern = Bytes.from(wanted);
  if (kind === "pattern") return ({ name }) => matchesGlob(pattern, Bytes.from(name));
  return ({ categories }) => kind === "aclcat" && categories.has(wanted);
}

export const list = command({
  name: "command|list",
  summary: "Returns the names of commands.",
  since: "7.0.0",
  complexity: "O(N) for N commands",
  arguments: "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
  arity: -2,
  tips: IN_ANY_ORDER,
  run({ args, engine, reply }) {
    reply.texts([...engine.commands.byName.values()].filter(readFilter(args)).map(({ name }) => name));
  },
});

/** The keys of the command that follows the subcommand's name. */
function findKeys({ args, engine }: Call): { key: Bytes; flags: string[] }[] {
  const request = new Args(args.items, args.first + 2, args.count - 2);
  const target = engine.commands.resolve(request);
  if (!target) throw new ReplyError("ERR Invalid command specified");
  if (target.keys.every(({ flags }) => flags.includes("not_key"))) {
    throw new ReplyError("ERR The command has no key arguments");
  }
  if (!target.accepts(request.count)) throw new ReplyError("ERR Invalid number of arguments specified for command");
  const found: { key: Bytes; flags: string[] }[] = [];
  const fits = target.visitKeys(request, (index, flags) => {
    found.push({ key: request.at(index), flags: flags.split(" ").filter((flag) => flag !== "variable_flags") });
  });
  if (fits && found.length > 0) return found;
  if (target.has(Flag.no_mandatory_keys)) return [];
  throw new ReplyError("ERR Invalid arguments specified for command");
}

export const getkeys = command({
  name: "command|getkeys",
  summary: "Returns the keys in a command.",
  since: "2.8.13",
  complexity: "O(N) for N arguments",
  arguments: "command [arg [arg ...]]",
  arity: -3,
  run(call) {
    call.reply.texts(findKeys(call).map(({ key }) => key.toString()));
  },
});

export const getkeysandflags = command({
  name: "command|getkeysandflags",
  summary: "Returns the keys in a command, and what it does to each.",
  since: "7.0.0",
  complexity: "O(N) for N arguments",
  arguments: "command [arg [arg ...]]",
  arity: -3,
  run(call) {
    const { reply } = call;
    const found = findKeys(call);
    reply.array(found.length);
    for (const { key, flags } of found) {
      reply.array(2);
      reply.bulk(key);
      writeStatusSet(reply, flags);
    }
  },
});
