import type { Bytes } from "../../memory/bytes.ts";
import { Args } from "../../protocol/args.ts";
import { matchesGlob } from "../../structures/glob.ts";
import { type Command, Flag } from "../command.ts";
import type { Catalog } from "../feature.ts";
import { CommandRules } from "./command-rules.ts";
import { type Pattern, Patterns } from "./patterns.ts";
import { badSyntax, isOneWord, RuleError } from "./rule-error.ts";

const READ = 1;
const WRITE = 2;
const NOT_A_KEY = -1;
const KEY_PREFIXES = ["", "%R~", "%W~", "~"];
const [UPPER_A, UPPER_Z, LOWER_A] = Buffer.from("AZa");
const NO_ARGS = Args.of();

/** A refusal, from the least to the most specific reason. */
export interface Denial {
  readonly reason: "command" | "key" | "channel";
  /** The argument that is refused. */
  readonly index: number;
}

const COMMAND_DENIAL: Denial = { reason: "command", index: 0 };

/** How many arguments of these commands are channels. Unsubscribing needs no permission. */
const CHANNEL_COUNTS = new Map([
  ["publish", 1],
  ["spublish", 1],
  ["subscribe", Infinity],
  ["ssubscribe", Infinity],
  ["psubscribe", Infinity],
]);

const accessByFlags = new Map<string, number>();

/** What a key spec's flags need. A key that needs neither access must still match some pattern. */
function accessFor(flags: string): number {
  let access = accessByFlags.get(flags);
  if (access === undefined) {
    access = (/access/.test(flags) ? READ : 0) | (/insert|update|delete/.test(flags) ? WRITE : 0);
    if (flags.includes("not_key")) access = NOT_A_KEY;
    accessByFlags.set(flags, access);
  }
  return access;
}

/** Not `toLowerCase`, which also changes bytes above ASCII. */
export function lowerAscii(text: string): string {
  const bytes = Buffer.from(text, "latin1");
  for (let at = 0; at < bytes.length; at++)
    if (bytes[at] >= UPPER_A && bytes[at] <= UPPER_Z) bytes[at] += LOWER_A - UPPER_A;
  return bytes.toString("latin1");
}

function afterStar(flag: string, reset: string, what: string): RuleError {
  return new RuleError(
    `Adding a pattern after the * pattern (or the '${flag}' flag) is not valid and does not have any effect. Try '${reset}' to start with an empty list of ${what}`,
  );
}

/** Commands, with the keys and channels that they may use. One selector must allow all of a request. */
export class Selector {
  private readonly commands: CommandRules;
  private hasAllKeys: boolean;
  private hasAllChannels: boolean;
  private keys: Patterns;
  private channels: Patterns;
  /** The state of `checkKey`, kept here so that a check allocates nothing. */
  private args = NO_ARGS;
  private deniedIndex = 0;

  constructor(catalog: Catalog, source?: Selector) {
    this.commands = new CommandRules(catalog, source?.commands);
    this.hasAllKeys = source?.hasAllKeys ?? false;
    this.hasAllChannels = source?.hasAllChannels ?? false;
    this.keys = new Patterns(source?.keys);
    this.channels = new Patterns(source?.channels);
  }

  get allowsAll(): boolean {
    return this.hasAllKeys && this.hasAllChannels && this.commands.allowsAll;
  }

  get readsAnyKey(): boolean {
    return this.hasAllKeys || (this.keys.accessOf("*") & READ) !== 0;
  }

  mayRead(key: Bytes): boolean {
    return this.hasAllKeys || this.keys.grants(key, READ);
  }

  check(command: Command, args: Args): Denial | undefined {
    if (!this.commands.allows(command, args) && !command.has(Flag.no_auth)) return COMMAND_DENIAL;
    if (!this.hasAllKeys) {
      this.args = args;
      this.deniedIndex = 0;
      command.visitKeys(args, this.checkKey);
      this.args = NO_ARGS;
      if (this.deniedIndex > 0) return { reason: "key", index: this.deniedIndex };
    }
    if (this.hasAllChannels || !command.has(Flag.pubsub)) return undefined;
    const last = Math.min(CHANNEL_COUNTS.get(command.name) ?? 0, args.count - 1);
    for (let index = 1; index <= last; index++) {
      if (!this.allowsChannel(args.at(index), command.name === "psubscribe")) return { reason: "channel", index };
    }
    return undefined;
  }

  /** Whether it allows every key that begins so. `flags` are those of a key spec. */
  allowsPrefix(prefix: Bytes, flags: string): boolean {
    const needed = accessFor(flags);
    const isOpenEnded = (glob: Bytes): boolean => /(?:^|[^\\])(?:\\\\)*\*$/.test(glob.toString());
    const covers = ({ glob, access }: Pattern) =>
      (access & needed) === needed && isOpenEnded(glob) && matchesGlob(glob, prefix);
    return this.hasAllKeys || this.keys.all.some(covers);
  }

  /** A subscription to a pattern needs that very pattern. */
  allowsChannel(channel: Bytes, isPattern: boolean): boolean {
    if (this.hasAllChannels) return true;
    return isPattern ? this.channels.accessOf(channel.toString()) !== 0 : this.channels.grants(channel, READ);
  }

  apply(rule: string): void {
    const keyword = lowerAscii(rule);
    if (keyword === "allkeys" || keyword === "~*" || keyword === "resetkeys") {
      this.hasAllKeys = keyword !== "resetkeys";
      this.keys = new Patterns();
    } else if (keyword === "allchannels" || keyword === "&*" || keyword === "resetchannels") {
      this.hasAllChannels = keyword !== "resetchannels";
      this.channels = new Patterns();
    } else if (keyword === "allcommands") this.commands.apply("+@all");
    else if (keyword === "nocommands") this.commands.apply("-@all");
    else if (rule[0] === "+" || rule[0] === "-") this.commands.apply(keyword);
    else if (rule[0] === "~" || rule[0] === "%") this.addKeyPattern(rule);
    else if (rule[0] === "&") this.addChannelPattern(rule.slice(1));
    else throw badSyntax();
  }

  /** As ACL GETUSER shows it. */
  describe(): { commands: string; keys: string; channels: string } {
    return {
      commands: this.commands.toString(),
      keys: this.hasAllKeys ? "~*" : this.keys.all.map(({ glob, access }) => KEY_PREFIXES[access] + glob).join(" "),
      channels: this.hasAllChannels ? "&*" : this.channels.all.map(({ glob }) => `&${glob}`).join(" "),
    };
  }

  /** The rules that build it again. */
  toString(): string {
    const { commands, keys, channels } = this.describe();
    return [keys, this.hasAllChannels ? "" : "resetchannels", channels, commands].filter(Boolean).join(" ");
  }

  private readonly checkKey = (index: number, flags: string): void => {
    const needed = accessFor(flags);
    if (needed === NOT_A_KEY || this.deniedIndex > 0) return;
    if (!this.keys.grants(this.args.at(index), needed)) this.deniedIndex = index;
  };

  private addKeyPattern(rule: string): void {
    if (this.hasAllKeys) throw afterStar("allkeys", "resetkeys", "patterns");
    const match = /^(?:%([RW]+)(?:~|$)|~)/i.exec(rule);
    if (!match || !isOneWord(rule)) throw badSyntax();
    const [prefix, letters = "RW"] = match;
    const text = rule.slice(prefix.length);
    const access = this.keys.accessOf(text) | (/r/i.test(letters) ? READ : 0) | (/w/i.test(letters) ? WRITE : 0);
    // Shown as "~*", it would read back as every key, and then refuse the patterns after it.
    if (text === "*" && access === (READ | WRITE)) return this.apply("allkeys");
    this.keys.add(text, access);
  }

  private addChannelPattern(pattern: string): void {
    if (this.hasAllChannels) throw afterStar("allchannels", "resetchannels", "channels");
    if (!isOneWord(pattern)) throw badSyntax();
    this.channels.add(pattern, READ);
  }
}
