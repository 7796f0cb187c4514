import { Connection } from "../../../../src/embed/connection.ts";
import { catalog } from "../../../../src/features.ts";
import { Random } from "../../../../src/memory/random.ts";
import { Persistence } from "../../../../src/persistence/persistence.ts";
import { Instance } from "../../../../src/server/instance.ts";
import { nodeHost } from "../../../../src/server/node-host.ts";
import { eventually } from "../../../support/eventually.ts";
import type { SimulatedDisk } from "./simulated-disk.ts";

export const DUMP = "/data/dump.rdb";
export const AOF_DIRECTORY = "/data/appendonlydir";
export const START_MS = 1_900_000_000_000;

type Word = string | number | bigint | Buffer;

/** Each engine has other hash keys, but a file of tests has the same ones in every run. */
const seeds = new Random(1, 1);

/** An engine on a simulated disk, whose clock moves only when it is told to. */
export class Simulated {
  readonly instance: Instance;
  readonly messages: string[] = [];
  /** What the wall clock shows from now on, while timers and the steady clock go on. */
  frozenMs: number | undefined;
  private connection: Connection;
  private readonly timers = new Set<{ dueMs: number; task: () => void }>();

  constructor(
    readonly disk: SimulatedDisk,
    settings: Record<string, string> = {},
    public nowMs = START_MS,
  ) {
    let workMs = 0;
    const host = {
      ...nodeHost,
      fileSystem: disk,
      randomSeed: () => seeds.int32(),
      nowMs: () => this.frozenMs ?? this.nowMs,
      // A slice of background work is then two steps, so that commands run in the middle of even a small snapshot.
      elapsedMs: () => {
        workMs += 0.5;
        return this.nowMs + workMs;
      },
      log: (_level, message: string) => void this.messages.push(message),
      setTimer: (delayMs: number, task: () => void) => {
        const timer = { dueMs: this.nowMs + delayMs, task };
        this.timers.add(timer);
        return { cancel: () => void this.timers.delete(timer) };
      },
    };
    const all = Object.entries({ dir: "/data", save: "", ...settings });
    this.instance = new Instance(
      catalog,
      all.map(([name, value]) => ({ name, words: [value], source: "test" })),
      host,
    );
    this.connection = this.connect();
  }

  static async open(...args: ConstructorParameters<typeof Simulated>) {
    const simulated = new Simulated(...args);
    await simulated.instance.open();
    return simulated;
  }

  get persistence() {
    return this.instance.engine.service(Persistence);
  }

  connect() {
    return new Connection(this.instance.engine);
  }

  reconnect() {
    this.connection = this.connect();
  }

  call(...words: Word[]) {
    return this.connection.call(...words);
  }

  callBuffer(...words: Word[]) {
    return this.connection.callBuffer(...words);
  }

  /** Moves the clock, and fires the timers that were due. */
  advance(durationMs: number) {
    this.nowMs += durationMs;
    for (const timer of [...this.timers]) if (timer.dueMs <= this.nowMs && this.timers.delete(timer)) timer.task();
  }

  /** Lets time pass until the condition holds. */
  until(condition: () => unknown) {
    return eventually(() => {
      this.advance(1000);
      return condition();
    });
  }

  async info() {
    const text = String(await this.call("INFO", "persistence"));
    return Object.fromEntries([...text.matchAll(/^(\w+):(.*)$/gm)].map(([, name, value]) => [name, value]));
  }

  idle() {
    return this.persistence.queue.drained();
  }

  close() {
    return this.instance.close();
  }
}

/** The string keys of the first databases, as "db/key" to value. */
export async function stringsOf(server: Simulated, databases = 2) {
  const connection = server.connect();
  const strings: Record<string, string> = {};
  for (let db = 0; db < databases; db++) {
    await connection.call("SELECT", db);
    const keys = (await connection.call("KEYS", "*")) as string[];
    const values = keys.length === 0 ? [] : ((await connection.call("MGET", ...keys)) as string[]);
    for (const [index, key] of keys.entries()) strings[`${db}/${key}`] = values[index];
  }
  return strings;
}

/** What a server that starts on the disk holds. */
export async function recovered(...args: ConstructorParameters<typeof Simulated>) {
  return stringsOf(await Simulated.open(...args));
}
