import type { Command } from "../../engine/command.ts";
import { CommandTable } from "../../engine/command-table.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Feature } from "../../engine/feature.ts";
import type { Word } from "../../keyspace/propagation.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { type Kind, SettingError } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { bytesOfText } from "../../settings/text.ts";

type Renames = (readonly [from: string, to: string])[];

const MAX_NAME_BYTES = 1024;
const NO_NAMES = new Map<string, string>();

const renames: Kind<Renames> = {
  parse: () => [],
  parseLine(words) {
    if (words.length !== 2) throw new SettingError("wrong number of arguments");
    if (bytesOfText(words[1]).length > MAX_NAME_BYTES) throw new SettingError("the new name is too long");
    return [[words[0], words[1]]];
  },
  format: (pairs) => pairs.flat().join(" "),
  formatLines: (pairs) => pairs.map((pair) => [...pair]),
  merge: (earlier, later) => [...earlier, ...later],
};

const renameCommand = setting({
  name: "rename-command",
  summary: 'A command and its new name, or `""` to remove it. It may be given many times.',
  kind: renames,
  default: "",
  isFixed: true,
  isHidden: true,
  isSecret: true,
});

/** The commands under the names that clients must use. Everything else knows them by their own names. */
class RenamedCommands extends CommandTable {
  readonly newNames = new Map<string, string>();
  private readonly byNewName: Map<string, Command>;

  constructor(stock: CommandTable, pairs: Renames) {
    super([]);
    this.byNewName = new Map(stock.commands.map((command) => [command.name, command]));
    for (const pair of pairs) {
      const [from, to] = pair.map((name) => bytesOfText(name).toLowerCase());
      const command = this.byNewName.get(from);
      if (!command) throw new SettingError(`'rename-command': there is no command '${pair[0]}'`);
      this.byNewName.delete(from);
      if (this.byNewName.has(to)) throw new SettingError(`'rename-command': the name '${pair[1]}' is taken`);
      if (to !== "") this.byNewName.set(to, command);
    }
    for (const [name, command] of this.byNewName) if (name !== command.name) this.newNames.set(command.name, name);
    this.commands.push(...stock.commands.filter((command) => this.byNewName.get(command.name) === command));
    for (const [name, command] of stock.byName) this.byName.set(name, command);
  }

  override find(name: Bytes): Command | undefined {
    return name.length > MAX_NAME_BYTES ? undefined : this.byNewName.get(name.toString().toLowerCase());
  }

  /** Gives the request the command's own name, so that the AOF replays anywhere and shows no secret name. */
  override resolve(args: Args): Command | undefined {
    const command = super.resolve(args);
    const ownName = command?.name.split("|")[0];
    if (ownName !== undefined && !args.at(0).is(ownName)) args.items[args.first] = Bytes.from(ownName);
    return command;
  }
}

/** The new names of the commands that have one, by their own names in lower case. */
export function newNamesOf({ commands }: Engine): ReadonlyMap<string, string> {
  return commands instanceof RenamedCommands ? commands.newNames : NO_NAMES;
}

/** A request under the name that its command has here. It is the same array if that is the command's own. */
export function respell(engine: Engine, request: readonly [string, ...Word[]]): readonly [string, ...Word[]] {
  const name = newNamesOf(engine).get(request[0].toLowerCase());
  return name === undefined ? request : [name, ...request.slice(1)];
}

export const renaming: Feature = {
  settings: [renameCommand],
  start(engine) {
    const pairs = engine.config.get(renameCommand);
    if (pairs.length > 0) engine.commands = new RenamedCommands(engine.commands, pairs);
  },
};
