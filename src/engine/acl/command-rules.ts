import type { Args } from "../../protocol/args.ts";
import type { Command } from "../command.ts";
import type { Catalog } from "../feature.ts";
import { badSyntax, isOneWord, RuleError } from "./rule-error.ts";

/** Redis's ACL categories in its order, then those of the built-in modules. */
export const CATEGORY_NAMES =
  `keyspace read write set sortedset list hash string array bitmap hyperloglog geo stream pubsub
  admin fast slow blocking dangerous connection transaction scripting bloom cuckoo cms topk tdigest
  search json timeseries`.split(/\s+/);

const indexes = new WeakMap<Catalog, Map<string, Command[]>>();

/** The commands and subcommands of each ACL category, in Redis's order. */
export function categoriesOf(catalog: Catalog): ReadonlyMap<string, readonly Command[]> {
  let index = indexes.get(catalog);
  if (index) return index;
  index = new Map(CATEGORY_NAMES.map((name) => [name, []]));
  for (const command of catalog.commands.byName.values()) {
    for (const name of command.categories) {
      if (!index.has(name)) index.set(name, []);
      index.get(name)?.push(command);
    }
  }
  indexes.set(catalog, index);
  return index;
}

const unknownName = (): RuleError => new RuleError("Unknown command or category name in ACL");

/** The commands that a selector allows, and the `+` and `-` rules that say so. */
export class CommandRules {
  /** By command id. */
  private readonly allowed: Uint8Array;
  /** For a command that is not allowed outright: the first arguments that it may have, in lower case. */
  private readonly firstArguments: Map<Command, readonly string[]>;
  /** `+@all` or `-@all`, then each later rule that still counts. */
  private rules: readonly string[];

  constructor(
    private readonly catalog: Catalog,
    source?: CommandRules,
  ) {
    this.allowed = source?.allowed.slice() ?? new Uint8Array(catalog.commandIdCount);
    this.firstArguments = new Map(source?.firstArguments);
    this.rules = source?.rules ?? ["-@all"];
  }

  get allowsAll(): boolean {
    return this.rules[0] === "+@all" && !this.allowed.includes(0);
  }

  allows(command: Command, args: Args): boolean {
    if (this.allowed[command.id] === 1) return true;
    const words = this.firstArguments.get(command);
    if (words !== undefined) for (const word of words) if (args.is(1, word)) return true;
    return false;
  }

  /** `rule` starts with `+` or `-`, and is in lower case. */
  apply(rule: string): void {
    const isAllowed = rule[0] === "+";
    const name = rule.slice(1);
    if (name === "@all") {
      this.allowed.fill(Number(isAllowed));
      this.firstArguments.clear();
      this.rules = [rule];
      return;
    }
    const named = this.catalog.commands.byName.get(name);
    const commands = name[0] === "@" ? categoriesOf(this.catalog).get(name.slice(1)) : named && [named];
    if (commands) for (const command of commands) this.set(command, isAllowed);
    else if (isAllowed && name.includes("|")) this.allowFirstArgument(name);
    else throw unknownName();
    const isOverridden = (earlier: string): boolean => earlier === name || earlier.startsWith(`${name}|`);
    this.rules = [...this.rules.filter((earlier) => !isOverridden(earlier.slice(1))), rule];
  }

  toString(): string {
    return this.rules.join(" ");
  }

  private set(command: Command, isAllowed: boolean): void {
    this.firstArguments.delete(command);
    for (const { id } of [command, ...(command.subcommands ?? [])]) this.allowed[id] = Number(isAllowed);
  }

  private allowFirstArgument(name: string): void {
    const split = name.lastIndexOf("|");
    const command = this.catalog.commands.byName.get(name.slice(0, split));
    const word = name.slice(split + 1);
    if (!command) throw unknownName();
    if (command.name.includes("|")) throw new RuleError("Allowing first-arg of a subcommand is not supported");
    if (word === "" || !isOneWord(word)) throw badSyntax();
    if (command.subcommands) throw unknownName();
    this.firstArguments.set(command, [...new Set(this.firstArguments.get(command)).add(word)]);
  }
}
