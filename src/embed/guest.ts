import type { Host } from "../engine/host.ts";
import { catalog } from "../features.ts";
import type { Hasher } from "../memory/hasher.ts";
import { Random } from "../memory/random.ts";
import { Instance } from "../server/instance.ts";
import { nodeHost } from "../server/node-host.ts";
import { Clock } from "./clock.ts";
import { soon } from "./local-clients.ts";

export interface OpenOptions {
  /** The folder to keep the data in. Without one, it stays in memory. */
  readonly dir?: string;
  /** Makes random commands, and the order of keys and members, repeatable. For tests: the hash key then is no secret. */
  readonly seed?: number;
  /** Settings under their redis.conf names. */
  readonly config?: Readonly<Record<string, string | number>>;
  /** Receives what a server would log, such as a failing disk. By default warnings go to `process.emitWarning`. */
  readonly log?: (level: "debug" | "verbose" | "notice" | "warning", message: string) => void;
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

const OPTION_NAMES = ["dir", "seed", "config", "log"];

function emitWarnings(level: string, message: string): void {
  if (level === "warning") process.emitWarning(message, "MerzdbWarning");
}

/**
 * A guest starts no collections, so it frees a buffer by sending it to a closed port. The first buffer that a process
 * sends away makes all its typed arrays a few percent slower, which is why the server does not do this.
 */
function discard(buffer: ArrayBuffer): void {
  const { port1 } = new MessageChannel();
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

function checkOptions(options: OpenOptions): void {
  // A misspelt `dir` would otherwise keep the data in memory, without a word.
  if (typeof options !== "object") throw new TypeError('open() takes options, such as { dir: "./data" }');
  const unknown = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (unknown) throw new TypeError(`open() has no option '${unknown}'. It takes ${OPTION_NAMES.join(", ")}`);
  if (options.dir === "") throw new TypeError("open() needs a folder for 'dir', not an empty string");
  if (options.seed !== undefined && !Number.isSafeInteger(options.seed))
    throw new TypeError("The seed must be an integer");
}

/** @internal */
export async function startGuest(options: OpenOptions, inherited?: Inheritance): Promise<Guest> {
  checkOptions(options);
  const clock = new Clock(inherited?.clock.offsetMs);
  // A clone must not write the files of its original.
  const settings = { dir: options.dir ?? "", ...options.config, ...(inherited && { dir: "", aclfile: "" }) };
  const directives = Object.entries(settings).map(([name, value]) => ({
    name,
    words: [String(value)],
    source: "open()",
  }));
  const instance = new Instance(catalog, directives, hostFor(options, clock), { hasher: inherited?.hasher });
  instance.engine.hooks.tick.add(() => clock.catchUp());
  await instance.open().catch(async (error) => {
    await instance.close();
    throw error;
  });
  return { options, clock, instance };
}
