import type { Args } from "../protocol/args.ts";
import type { Call } from "./call.ts";
import * as deferred from "./deferred-docs.ts"; // on first use
import { type KeySpec, type KeyVisitor, visitKeys } from "./key-spec.ts";
import type { Reach } from "./look-ahead.ts";

/** Redis's command flags, in the order that COMMAND lists them. */
export const FLAG_NAMES = [
  "write",
  "readonly",
  "denyoom",
  "admin",
  "pubsub",
  "noscript",
  "blocking",
  "loading",
  "stale",
  "skip_monitor",
  "skip_slowlog",
  "asking",
  "fast",
  "no_auth",
  "may_replicate",
  "no_mandatory_keys",
  "no_async_loading",
  "no_multi",
  "allow_busy",
  "script_runner",
] as const;
export type FlagName = (typeof FLAG_NAMES)[number];

/** The bit of each flag in `Command.flags`. */
export const Flag = Object.fromEntries(FLAG_NAMES.map((name, bit) => [name, 1 << bit])) as Record<FlagName, number>;

/**
 * The rest of a command that keeps the data while the event loop turns. If it yields an error, it goes on in the next
 * turn and other clients get that error. If it yields a promise, it goes on once that has settled and they wait.
 */
export type Task = Generator<string | Promise<unknown>, void, void>;

/**
 * A handler that returns a promise has checked `call.mayBlock`. Only its own client waits, so from its first `await` on
 * it leaves the data alone. It writes its reply after the last.
 */
export type Handler = (call: Call) => void | Task | Promise<void>;

export interface CommandDeclaration {
  /** In lower case. A subcommand is "client|id", and its container needs no declaration. */
  name: string;
  summary: string;
  /** The release of Redis that brought it, such as "7.4.0". */
  since?: string;
  /** How its time grows, such as "O(N) for N members". */
  complexity?: string;
  /** In the syntax of Redis's manual: "key value [NX | XX] [EX seconds]". */
  arguments?: string;
  /** The number of words, the name included. Negative means at least that many. */
  arity: number;
  flags: FlagName[];
  keys?: KeySpec[];
  /** For keys that the specs cannot describe. It replaces them when keys are looked for. */
  findKeys?(args: Args, visit: KeyVisitor): void;
  /** ACL categories beyond those that the family and flags imply. */
  categories?: string[];
  /** Hints for cluster clients, such as "request_policy:all_shards". */
  tips?: string[];
  /** The keyspace event for each key that it changes. */
  event?: string;
  /** Not flagged `fast`, yet slow only with a large request, reply or `call.noteWork`, so small calls need not all be timed. */
  isProportional?: boolean;
  /** It reads only the first bytes of its value, so the look-ahead need not load the rest. */
  readsSizeOnly?: boolean;
  /** Runs at once inside MULTI instead of being queued. */
  controlsTransaction?: boolean;
  /** Whether an argument is hidden from MONITOR and the slow log, as a password is. The request may be invalid. */
  isSecret?(call: Call, index: number): boolean;
  /** For a command whose flags depend on its arguments, as a script's do: the flags that gates judge it by. */
  flagsFor?(call: Call): number;
  run: Handler;
}

export type CommandDocs = Pick<CommandDeclaration, "summary" | "since" | "complexity" | "arguments">;

let commandCount = 0;

export class Command {
  /** Indexes per-engine statistics. */
  readonly id = commandCount++;
  readonly name: string;
  /** Of a subcommand, the name without its container's. */
  readonly lastWord: string;
  readonly arity: number;
  readonly flags: number;
  readonly isWrite: boolean;
  /** Whether `Timing` may sample it. */
  readonly isQuick: boolean;
  readonly keys: readonly KeySpec[];
  /** The first key spec, if its keys are at fixed places. */
  readonly leadingKeys: KeySpec | undefined;
  readonly event: string | undefined;
  readonly controlsTransaction: boolean;
  /** That of a deferred feature is replaced once its code is loaded. */
  run: Handler;
  /** Worked out by the look-ahead when it first sees the command. */
  reach: Reach | undefined = undefined;
  subcommands: Command[] | undefined = undefined;
  private readonly isSubcommand: boolean;
  /** Declarations come in many shapes, so reading it from there for each command would be slow. */
  private readonly flagsFor: CommandDeclaration["flagsFor"];
  private readonly variants: Record<number, Command> = {};

  constructor(
    readonly declaration: CommandDeclaration,
    /** As COMMAND DOCS names it. */
    readonly group: string,
    readonly familyCategory: string | undefined,
  ) {
    this.name = declaration.name;
    this.lastWord = this.name.slice(this.name.indexOf("|") + 1);
    this.arity = declaration.arity;
    this.flags = declaration.flags.reduce((bits, name) => bits | Flag[name], 0);
    this.isWrite = this.has(Flag.write);
    this.isQuick = this.has(Flag.fast) || declaration.isProportional === true;
    this.keys = declaration.keys ?? [];
    this.leadingKeys = this.keys[0]?.shape === "range" && !this.keys[0].keyword ? this.keys[0] : undefined;
    this.event = declaration.event;
    this.controlsTransaction = declaration.controlsTransaction ?? false;
    this.run = declaration.run;
    this.flagsFor = declaration.flagsFor;
    this.isSubcommand = this.name.includes("|");
  }

  /** Whether a request's first word is enough to name it. */
  get isPlain(): boolean {
    return !this.isSubcommand && this.subcommands === undefined;
  }

  /** Its ACL categories, without the "@". */
  get categories(): Set<string> {
    const categories = new Set(this.declaration.categories);
    if (this.familyCategory) categories.add(this.familyCategory);
    if (this.isWrite) categories.add("write");
    if (this.has(Flag.readonly) && !categories.has("scripting")) categories.add("read");
    if (this.has(Flag.admin)) categories.add("admin").add("dangerous");
    if (this.has(Flag.pubsub)) categories.add("pubsub");
    if (this.has(Flag.blocking)) categories.add("blocking");
    return categories.add(this.has(Flag.fast) ? "fast" : "slow");
  }

  /** The declaration of a deferred feature's command lacks them. */
  docs(): CommandDocs {
    return deferred.docsByCommand[this.name] ?? this.declaration;
  }

  has(flag: number): boolean {
    return (this.flags & flag) !== 0;
  }

  /** This command with the flags that it has for the arguments of `call`. */
  judgedFor(call: Call): Command {
    const flags = this.flagsFor?.(call) ?? this.flags;
    if (flags === this.flags) return this;
    this.variants[flags] ??= Object.assign(Object.create(Command.prototype), this, {
      flags,
      isWrite: (flags & Flag.write) !== 0,
    });
    return this.variants[flags];
  }

  accepts(wordCount: number): boolean {
    return this.arity > 0 ? wordCount === this.arity : wordCount >= -this.arity;
  }

  /** Visits each key among the arguments. Returns false if they do not fit the key specs. */
  visitKeys(args: Args, visit: KeyVisitor): boolean {
    if (this.declaration.findKeys) {
      this.declaration.findKeys(args, visit);
      return true;
    }
    for (const spec of this.keys) if (!visitKeys(spec, args, visit)) return false;
    return true;
  }
}

/** Gives the function that declares the commands of one family, with its ACL category if it has one. */
export function family(group: string, category?: string): (declaration: CommandDeclaration) => Command {
  return (declaration) => new Command(declaration, group, category);
}
