import type { Client } from "../../src/engine/client.ts";
import { Engine } from "../../src/engine/engine.ts";
import type { Host } from "../../src/engine/host.ts";
import { catalog } from "../../src/features.ts";
import { Block } from "../../src/memory/block.ts";
import { Hasher } from "../../src/memory/hasher.ts";
import { Memory } from "../../src/memory/memory.ts";
import { Random } from "../../src/memory/random.ts";
import { Persistence } from "../../src/persistence/persistence.ts";
import { nodeHost } from "../../src/server/node-host.ts";
import { Config } from "../../src/settings/config.ts";
import { encodeCommand } from "./resp.ts";

export const newMemory = (seed = 1) => new Memory(new Hasher(seed, ~seed), new Random(seed, 7));

export const encode = encodeCommand;

/** An engine whose clock and event loop move only when the test moves them. */
export class ManualEngine {
  readonly engine: Engine;
  nowMs = 1_800_000_000_000;
  collections = 0;
  private deferred: (() => void)[] = [];
  private readonly timers = new Set<{ dueMs: number; task: () => void }>();
  private readonly client: Client;
  private output = "";

  constructor(seed = 1) {
    const random = new Random(seed, 1);
    const host: Host = {
      ...nodeHost,
      nowMs: () => this.nowMs,
      elapsedMs: () => 0,
      defer: (task) => void this.deferred.push(task),
      setTimer: (delayMs, task) => {
        const timer = { dueMs: this.nowMs + delayMs, task };
        this.timers.add(timer);
        return { cancel: () => void this.timers.delete(timer) };
      },
      randomSeed: () => random.int32(),
      log: () => {},
      collectGarbage: () => void this.collections++,
      startCollection: () => void this.collections++,
    };
    const config = new Config(catalog.settingsByName);
    config.load([{ name: "dir", words: [""], source: "the test" }]);
    this.engine = new Engine(catalog, config, host);
    // It is never opened, so no files will be loaded.
    this.engine.service(Persistence).loading.end();
    this.client = this.connect((text) => {
      this.output += text;
    });
  }

  /** A further client, whose output goes to `onOutput`. */
  connect(onOutput: (text: string) => void = () => {}) {
    return this.engine.connect({
      address: "test:0",
      localAddress: "test:0",
      backlogBytes: 0,
      send(output) {
        onOutput(output.block.bytes.toString("latin1", 0, output.length));
        output.length = 0;
      },
      close() {},
    });
  }

  /** The raw reply to one command. */
  raw(...words: (string | number)[]) {
    return this.send(encode(words));
  }

  send(request: string) {
    const bytes = Buffer.from(request, "latin1");
    this.output = "";
    this.engine.networking.receive(this.client, new Block(bytes), bytes.length);
    this.turn();
    return this.output;
  }

  /** Moves the clock, firing each timer at its time. */
  advance(ms: number) {
    const endMs = this.nowMs + ms;
    for (;;) {
      const [timer] = [...this.timers].sort((a, b) => a.dueMs - b.dueMs);
      if (!timer || timer.dueMs > endMs) break;
      this.timers.delete(timer);
      this.nowMs = Math.max(this.nowMs, timer.dueMs);
      timer.task();
      this.turn();
    }
    this.nowMs = endMs;
  }

  private turn() {
    while (this.deferred.length > 0) for (const task of this.deferred.splice(0)) task();
  }
}
