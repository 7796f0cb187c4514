import type { Keyspace } from "../keyspace/keyspace.ts";
import { OutOfMemoryError } from "../memory/block.ts";
import type { Args } from "../protocol/args.ts";
import { ReplyError, wrongArity } from "../protocol/errors.ts";
import type { Reply } from "../protocol/reply.ts";
import type { Call } from "./call.ts";
import type { Client } from "./client.ts";
import type { Command, Task } from "./command.ts";
import type { Engine } from "./engine.ts";
import { type Gate, GateOrder, POSTPONE, type Tracer } from "./gate.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Statistics } from "./statistics.ts";
import { Timing } from "./timing.ts";

/** The one path that every command takes: from a socket, a transaction, a script, the AOF or a primary. */
export class Dispatcher {
  readonly timing: Timing;
  private gates: readonly Gate[] = [];
  private tracers: readonly Tracer[] = [];
  private readonly keyspace: Keyspace;
  private readonly scheduler: Scheduler;
  private readonly statistics: Statistics;

  constructor(private readonly engine: Engine) {
    this.keyspace = engine.keyspace;
    this.statistics = engine.statistics;
    this.scheduler = engine.scheduler;
    this.timing = new Timing(engine);
  }

  setGate(gate: Gate, isInstalled: boolean): void {
    const others = this.gates.filter((each) => each !== gate);
    this.gates = isInstalled ? [...others, gate].sort((a, b) => a.order - b.order) : others;
  }

  setTracer(tracer: Tracer, isInstalled: boolean): void {
    const others = this.tracers.filter((each) => each !== tracer);
    this.tracers = isInstalled ? [...others, tracer] : others;
  }

  /** Checks and runs, or queues, a client's request. Returns false if it was postponed, and must be submitted again. */
  submit(client: Client, command: Command | undefined, args: Args): boolean {
    const { call } = client;
    // Storing a pointer costs a write barrier.
    if (client.lastCommand !== command) client.lastCommand = command;
    client.muting?.beforeCommand();
    const refusal = this.admit(call, command, args);
    if (refusal !== undefined) {
      if (refusal === POSTPONE) this.postpone(client);
      else this.refuse(call, command, this.engine.transactions.noteRefusal(client, command, refusal));
      return refusal !== POSTPONE;
    }
    if (client.transaction !== undefined && !call.command.controlsTransaction) this.engine.transactions.enqueue(call);
    else {
      this.runUnit(call);
      this.engine.blocking.serveReady();
    }
    return true;
  }

  /** Checks and runs a command from inside another. If that returns a task, the caller must `yield*` it. */
  runNested(call: Call, command: Command | undefined, args: Args): Task | undefined {
    const refusal = this.admit(call, command, args);
    if (typeof refusal !== "string") return this.execute(call);
    this.refuse(call, command, refusal);
    return undefined;
  }

  /** Runs an admitted top-level command, whose effects are propagated as one. */
  runUnit(call: Call): void {
    const { propagation } = this.keyspace;
    propagation.beginUnit();
    call.client.isRunning = true;
    const task = this.execute(call);
    if (task === undefined) this.endUnit(call.client);
    else this.suspend(call, task);
  }

  /** Prepares `call`, and tells why the command may not run, if it may not. */
  admit(call: Call, command: Command | undefined, args: Args): string | typeof POSTPONE | undefined {
    if (command === undefined) return this.engine.commands.unknownError(args);
    if (!command.accepts(args.count)) return wrongArity(command.name).message;
    if (call.command !== command) call.command = command;
    call.args = args;
    if (this.gates.length > 0) {
      const refusal = this.askGates(call, command);
      if (refusal !== undefined) return refusal;
    }
    return this.scheduler.isSuspended && call.origin === "client" ? this.scheduler.refusalFor(command) : undefined;
  }

  /** Whether the client's user may run the command. */
  permits(call: Call, command: Command, args: Args): boolean {
    call.command = command;
    call.args = args;
    call.isProbe = true;
    const isRefused = this.gates.some((gate) => gate.order === GateOrder.permissions && gate.check(call) !== undefined);
    call.isProbe = false;
    return !isRefused;
  }

  /** Writes an error reply and counts it. */
  writeError(reply: Reply, message: string): void {
    reply.error(message);
    this.statistics.countError(message);
  }

  private suspend(call: Call, task: Task): void {
    this.scheduler.drive(call, task, () => this.endUnit(call.client));
  }

  private endUnit(client: Client): void {
    this.keyspace.propagation.endUnit();
    client.endRunning();
  }

  private postpone(client: Client): void {
    this.scheduler.postpone(client);
    if (client.hasInputEnded) client.endInput();
    if (client.muting) client.muting.commandsLeft++;
  }

  private askGates(call: Call, command: Command): string | typeof POSTPONE | undefined {
    const { gates } = this;
    let judged: Command | undefined;
    let refusal: string | typeof POSTPONE | undefined;
    for (let index = 0; index < gates.length && refusal === undefined; index++) {
      const gate = gates[index];
      if ((call.waivedGates & (1 << gate.order)) !== 0) continue;
      if (gate.order > GateOrder.permissions) call.command = judged ??= command.judgedFor(call);
      refusal = gate.check(call);
    }
    call.command = command;
    return refusal;
  }

  /** Replies to a command that was not admitted. */
  refuse(call: Call, command: Command | undefined, message: string): void {
    if (command !== undefined) this.statistics.rejectedCalls[command.id]++;
    this.writeError(call.reply, message);
  }

  /** Runs a command that was admitted. */
  execute(call: Call): Task | undefined {
    const { keyspace } = this;
    const { command } = call;
    const replyStart = call.reply.length;
    const { changes } = keyspace;
    call.hasPropagated = false;
    keyspace.countsHits = !command.isWrite;
    if (this.tracers.length > 0) for (const tracer of this.tracers) tracer.before?.(call);
    this.timing.begin(call);
    try {
      const rest = command.run(call);
      if (rest !== undefined) {
        if (!(rest instanceof Promise)) return this.finishLater(call, rest, replyStart, changes);
        this.answerLater(call, rest);
      }
    } catch (error) {
      this.fail(call, error, replyStart);
      this.noteBreak(call, error, changes);
    }
    this.finish(call, replyStart, changes);
    return undefined;
  }

  /** Only the client waits. The command has let go of the data, and is counted as done. */
  private answerLater(call: Call, answered: Promise<void>): void {
    call.outliveRead();
    answered.catch((error) => this.fail(call, error, call.reply.length)).then(() => call.client.release());
  }

  private *finishLater(call: Call, task: Task, replyStart: number, changes: number): Task {
    try {
      yield* task;
    } catch (error) {
      this.fail(call, error, replyStart);
      this.noteBreak(call, error, changes);
    }
    this.finish(call, replyStart, changes);
  }

  private finish(call: Call, replyStart: number, changesBefore: number): void {
    const { keyspace } = this;
    const { command } = call;
    call.closeKeys();
    if (keyspace.propagation.isActive && command.isWrite && !call.hasPropagated && keyspace.changes !== changesBefore) {
      keyspace.propagation.command(call.db.index, call.args);
    }
    this.statistics.calls[command.id]++;
    call.client.commandCount++;
    this.timing.end(call, call.reply.length - replyStart);
    if (this.tracers.length > 0) for (const tracer of this.tracers) tracer.after?.(call);
  }

  private fail(call: Call, error: unknown, replyStart: number): void {
    call.reply.length = replyStart;
    this.statistics.failedCalls[call.command.id]++;
    this.writeError(call.reply, this.describe(call, error));
  }

  /** A refusal happens again wherever the command is repeated. Any other failure does not. */
  private noteBreak(call: Call, error: unknown, changesBefore: number): void {
    const { propagation } = this.keyspace;
    if (error instanceof ReplyError || !propagation.isActive) return;
    propagation.dropUnfinished();
    if (call.command.isWrite) this.engine.hooks.writeBrokeOff.run({ call, changesBefore });
  }

  private describe(call: Call, error: unknown): string {
    if (error instanceof ReplyError) return error.message;
    if (error instanceof OutOfMemoryError) return `OOM ${error.message}`;
    const detail = error instanceof Error ? error.stack : String(error);
    this.engine.host.log("warning", `Internal error in '${call.command.name}': ${detail}`);
    return `ERR internal error in '${call.command.name}', see the server's log`;
  }
}
