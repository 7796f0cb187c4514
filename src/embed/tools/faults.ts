import { Access } from "../../engine/acl/access.ts";
import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { type Gate, GateOrder, type Tracer } from "../../engine/gate.ts";
import { Marker } from "../../protocol/markers.ts";
import { bytesOfText } from "../../settings/text.ts";
import { LocalClients } from "../local-clients.ts";
import { DelayLine } from "./delay-line.ts";
import { type CommandPattern, matcherOf } from "./pattern.ts";

/**
 * A fault that is in force, or that waits for its command.
 *
 * @example
 * using outage = db.faults.outage(); // ends with the block
 */
export interface Fault extends Disposable {
  /** False once it has been ended, or has struck its command. */
  readonly isActive: boolean;
  end(): void;
}

type Rule =
  | { readonly kind: "outage" }
  | { readonly kind: "latency"; readonly delayMs: number }
  | { readonly kind: "error"; readonly message: string; matches(call: Call): boolean }
  | { readonly kind: "lostReply"; matches(call: Call): boolean };

/**
 * Makes an instance misbehave, for every connection alike: TCP, ioredis, node-redis and `call`.
 *
 * @example
 * db.faults.failNext("SET session:*", "OOM command not allowed when used memory > 'maxmemory'.");
 */
export class Faults {
  private readonly engine: Engine;
  private readonly rules = new Set<Rule>();
  private readonly lines = new WeakMap<Client, DelayLine>();
  private readonly locals: LocalClients;
  private delayMs = 0;
  private readonly replyStarts = new WeakMap<Call, number>();
  /** The client whose running command will lose its reply. */
  private loser: Client | undefined = undefined;
  private readonly gate: Gate = { order: GateOrder.fault, check: (call) => this.errorFor(call) };
  private readonly tracer: Tracer = {
    before: (call) => void this.replyStarts.set(call, call.reply.length),
    after: (call) => this.loseReply(call),
  };

  /** @internal */
  constructor(engine: Engine) {
    this.engine = engine;
    this.locals = engine.service(LocalClients);
    engine.hooks.clientConnected.add((client) => {
      if (this.delayMs > 0) this.delay(client);
      // Its transport is still being set up, so it cannot be closed at once.
      if (this.locals.isDown) this.drop(client);
    });
  }

  /**
   * Drops every connection, and each new one until the outage ends. The data stays, and clients then reconnect.
   *
   * @example
   * const outage = db.faults.outage();
   * expect(await health()).toBe("degraded");
   * outage.end();
   */
  outage(): Fault {
    this.engine.networking.flush();
    const fault = this.add({ kind: "outage" });
    for (const client of this.clients) {
      this.drop(client);
      client.close();
    }
    return fault;
  }

  /**
   * Delays every reply and message. Commands still run at once, and a pipeline waits only once.
   *
   * @example
   * db.faults.latency(200);
   */
  latency(delayMs: number): Fault {
    if (!Number.isFinite(delayMs) || delayMs < 0) throw new RangeError(`Latency is in milliseconds, not ${delayMs}`);
    for (const client of this.clients) this.delay(client);
    return this.add({ kind: "latency", delayMs });
  }

  /**
   * Answers the next matching command with this error, without running it. A script's commands match too.
   *
   * @example
   * db.faults.failNext("SET", "READONLY You can't write against a read only replica.");
   */
  failNext(command: CommandPattern, error = "ERR injected fault"): Fault {
    if (typeof error !== "string" || !/^[^\r\n]+$/.test(error))
      throw new TypeError("The error must be one line of text");
    return this.add({ kind: "error", matches: matcherOf(this.engine, command), message: bytesOfText(error) });
  }

  /**
   * Runs the next matching command, and then drops its connection in place of the reply. A client that retries runs it
   * twice. One that fails or is still blocked does not count. Inside a transaction or a script, the reply of that is lost.
   *
   * @example
   * db.faults.loseNextReply("INCRBY balance");
   */
  loseNextReply(command: CommandPattern): Fault {
    return this.add({ kind: "lostReply", matches: matcherOf(this.engine, command) });
  }

  /**
   * Ends every fault. `reset` does so too.
   *
   * @example
   * afterEach(() => db.faults.clear());
   */
  clear(): void {
    this.rules.clear();
    this.install();
  }

  private get clients(): Client[] {
    return [...this.engine.clients.values()].filter((client) => !client.isInternal);
  }

  private add(rule: Rule): Fault {
    const { rules } = this;
    const end = (): void => this.remove(rule);
    rules.add(rule);
    this.install();
    return {
      get isActive() {
        return rules.has(rule);
      },
      end,
      [Symbol.dispose]: end,
    };
  }

  private remove(rule: Rule): void {
    this.rules.delete(rule);
    this.install();
  }

  private install(): void {
    const { dispatcher } = this.engine;
    const rules = [...this.rules];
    const has = (kind: Rule["kind"]): boolean => rules.some((rule) => rule.kind === kind);
    // Those that came a moment ago must be gone before they can connect again.
    if (this.locals.isDown && !has("outage")) for (const client of this.clients) client.close();
    this.locals.isDown = has("outage");
    this.delayMs = rules.reduce((sum, rule) => sum + (rule.kind === "latency" ? rule.delayMs : 0), 0);
    dispatcher.setGate(this.gate, has("error"));
    dispatcher.setTracer(this.tracer, has("lostReply") || this.loser !== undefined);
  }

  private delay(client: Client): void {
    if (!this.lines.has(client)) this.lines.set(client, new DelayLine(client, () => this.delayMs));
  }

  /** A connection from `connect` has no client library to bring its login and database back, so they are noted. */
  private drop(client: Client): void {
    if (client.isClosing) return;
    const { db, user, isAuthenticated } = client;
    const { protocol } = client.reply;
    this.locals.dropped.set(client, (successor) => {
      const access = this.engine.service(Access);
      const current = isAuthenticated && user && access.find(user.name);
      if (current) access.logIn(successor, current);
      successor.db = db;
      successor.reply.protocol = protocol;
    });
    client.closeAfterReply();
  }

  private errorFor(call: Call): string | undefined {
    const { client, origin, isProbe } = call;
    // A queued or a blocked command was let through when it came.
    if (client.isInternal || client.waiter || origin === "transaction" || isProbe) return undefined;
    for (const rule of this.rules) {
      if (rule.kind !== "error" || !rule.matches(call)) continue;
      this.remove(rule);
      return rule.message;
    }
    return undefined;
  }

  private loseReply(call: Call): void {
    const { client, origin, reply } = call;
    const replyStart = this.replyStarts.get(call);
    if (client.isInternal || client.waiter?.isWaiting || replyStart === undefined) return;
    const hasFailed = reply.length > replyStart && reply.block.bytes[replyStart] === Marker.error;
    const rule = hasFailed
      ? undefined
      : [...this.rules].find((each) => each.kind === "lostReply" && each.matches(call));
    if (rule && this.loser === undefined) {
      this.rules.delete(rule);
      this.loser = client;
    }
    if (origin !== "client" || this.loser !== client) return;
    this.loser = undefined;
    reply.length = replyStart;
    this.drop(client);
    this.install();
  }
}
