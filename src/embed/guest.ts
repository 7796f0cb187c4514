import { FolderInUseError } from "../engine/file-system.ts";
import type { Host } from "../engine/host.ts";
import { catalog } from "../features.ts";
import type { Hasher } from "../memory/hasher.ts";
import { Random } from "../memory/random.ts";
import { Instance } from "../server/instance.ts";
import { nodeHost } from "../server/node-host.ts";
import type { Directive } from "../settings/config.ts";
import { Clock } from "./clock.ts";
import type { Settings } from "./declared.ts";
import { soon } from "./local-clients.ts";
import type { Data } from "./tools/data.ts";

export interface OpenOptions {
  /** The folder to keep the data in. Without one, it stays in memory. */
  readonly dir?: string;
  /** With `true`, several processes can open `dir` at once: see `SharedOptions`. */
  readonly shared?: false;
  /** Makes random commands, and the order of keys and members, repeatable. For tests: the hash key then is no secret. */
  readonly seed?: number;
  /** Settings under their redis.conf names. */
  readonly config?: Settings;
  /** Keys to start with, and for `reset` to go back to. Not with `dir`. */
  readonly data?: Data;
  /** Receives what a server would log, such as a failing disk. By default warnings go to `process.emitWarning`. */
  readonly log?: (level: "debug" | "verbose" | "notice" | "warning", message: string) => void;
}

export interface SharedOptions extends Omit<OpenOptions, "shared" | "data"> {
  readonly dir: string;
  /** One opener holds the data and the others attach to it. Another takes over when that one ends. */
  readonly shared: true;
}

/**
 * An instance in someone else's process.
 * @internal
 */
export interface Guest {
  readonly options: OpenOptions;
  readonly clock: Clock;
  readonly instance: Instance;
}

/**
 * What a clone takes from its original before it starts.
 * @internal
 */
interface Inheritance {
  readonly clock: Clock;
  readonly hasher: Hasher;
}

const OPTION_NAMES = ["dir", "shared", "seed", "config", "data", "log"];
const SHARING_HINT = ". For several processes to use one folder, each must open it with { shared: true }";

/** @internal */
export function emitWarnings(level: string, message: string): void {
  if (level === "warning") process.emitWarning(message, "MerzdbWarning");
}

/**
 * A guest starts no collections, so it frees a buffer by sending it to a closed port. The first buffer that a process
 * sends away makes all its typed arrays a few percent slower, which is why the server does not do this.
 */
function discard(buffer: ArrayBuffer): void {
  // Jest's jsdom hides the global one.
  const Channel = globalThis.MessageChannel ?? process.getBuiltinModule("node:worker_threads").MessageChannel;
  const { port1 } = new Channel();
  port1.close();
  port1.postMessage(undefined, [buffer]);
}

function hostFor({ seed, log = emitWarnings }: OpenOptions, clock: Clock): Host {
  const random = seed === undefined ? undefined : new Random(seed, seed / 2 ** 32);
  return {
    ...nodeHost,
    discard,
    nowMs: () => clock.nowMs(),
    setTimer: (delayMs, task) => clock.setTimer(delayMs, task),
    randomSeed: random ? () => random.int32() : nodeHost.randomSeed,
    // The listener may send commands, which must not happen inside another.
    log: (level, message) => soon(() => log(level, message)),
  };
}

/** @internal */
export function checkOptions(options: OpenOptions | SharedOptions): void {
  // A misspelt `dir` would otherwise keep the data in memory, without a word.
  if (typeof options !== "object") throw new TypeError('open() takes options, such as { dir: "./data" }');
  const unknown = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (unknown) throw new TypeError(`open() has no option '${unknown}'. It takes ${OPTION_NAMES.join(", ")}`);
  if (options.dir === "") throw new TypeError("open() needs a folder for 'dir', not an empty string");
  if (options.shared !== undefined && typeof options.shared !== "boolean")
    throw new TypeError("'shared' must be true or false");
  if ((options as OpenOptions).data !== undefined && (options.dir ?? options.config?.dir ?? options.config?.DIR))
    throw new TypeError("open() takes 'data' only without 'dir', as it would replace what the folder holds");
  if (options.seed !== undefined && !Number.isSafeInteger(options.seed))
    throw new TypeError("The seed must be an integer");
}

/** @internal */
export function directivesOf({ dir = "", config }: OpenOptions, overrides?: Record<string, string>): Directive[] {
  const settings = Object.entries({ dir, ...config, ...overrides });
  return settings.map(([name, value]) => ({ name, words: [String(value)], source: "open()" }));
}

/**
 * Its instance has yet to be opened.
 * @internal
 */
export function createGuest(options: OpenOptions, inherited?: Inheritance): Guest {
  checkOptions(options);
  const clock = new Clock(inherited?.clock.offsetMs);
  // A clone must not write the files of its original.
  const directives = directivesOf(options, inherited && { dir: "", aclfile: "" });
  const instance = new Instance(catalog, directives, hostFor(options, clock), { hasher: inherited?.hasher });
  instance.engine.hooks.tick.add(() => clock.catchUp());
  return { options, clock, instance };
}

/** @internal */
export async function startGuest(options: OpenOptions, inherited?: Inheritance): Promise<Guest> {
  const guest = createGuest(options, inherited);
  const { instance } = guest;
  await instance.open().catch(async (error) => {
    await instance.close();
    if (error instanceof FolderInUseError) error.message += SHARING_HINT;
    throw error;
  });
  return guest;
}
