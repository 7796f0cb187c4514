import type { Call } from "../../engine/call.ts";
import { Flag, type Task } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Database } from "../../keyspace/database.ts";
import { Execution, type HeapUse, type Host, LuaError, type LuaFunction, LuaTable } from "../../lua/index.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { localeCollate } from "../../settings/collation.ts";
import { Ownership } from "../server/protection.ts";
import { isCounted, messageOf } from "./errors.ts";
import type { ScriptFlags } from "./flags.ts";
import { writeScriptError, writeValue } from "./lua-to-reply.ts";
import { KEY_COUNT_INDEX, ScriptArguments } from "./script-arguments.ts";
import { Session } from "./session.ts";
import { busyReplyThreshold, luaMemoryLimit } from "./settings.ts";

/** Once a script is busy, it runs this long between two turns of the event loop. */
const BUSY_SLICE_MS = 2;
const MIN_CHECKED_BYTES = 1024 * 1024;
const BYTES_PER_STRING = 40;
const NO_GLOBALS = new LuaTable();

/** A script or a function. */
export interface Program {
  /** A script's SHA1, or a function's name. */
  readonly name: string;
  readonly flags: ScriptFlags | undefined;
}

/** The command that manages and kills a kind of program. */
export type Manager = "SCRIPT" | "FUNCTION";

export function busyError(manager: Manager): string {
  return `BUSY Redis is busy running a script. You can only call ${manager} KILL or SHUTDOWN NOSAVE.`;
}

export function checkKeyCount({ args }: Call, notAnInteger?: ReplyError): number {
  const count = args.integer(KEY_COUNT_INDEX, notAnInteger);
  if (count >= args.count - KEY_COUNT_INDEX)
    throw new ReplyError("ERR Number of keys can't be greater than number of args");
  if (count < 0) throw new ReplyError("ERR Number of keys can't be negative");
  return count;
}

/** A run that has passed the busy threshold. */
export interface BusyRun {
  readonly call: Call;
  readonly program: Program;
  readonly manager: Manager;
  isKilled: boolean;
}

/** Runs an engine's scripts and functions, one at a time. */
export class Runner implements Host {
  readonly fuelPerPoll = 50_000;
  budgetBytes = 0;
  collate: Host["collate"] = undefined;
  readonly session: Session;
  busyRun: BusyRun | undefined = undefined;
  private argumentBytes = 0;
  /** Counted from the first poll, so that a short script never reads the clock. NaN until then. */
  private startMs = Number.NaN;
  private sliceStartMs = 0;
  private thresholdMs = 0;

  constructor(private readonly engine: Engine) {
    this.session = new Session(engine);
    engine.config.watch(busyReplyThreshold, (ms) => {
      this.thresholdMs = ms;
    });
    engine.config.watch(localeCollate, ({ compare }) => {
      this.collate = compare;
    });
    engine.config.watch(luaMemoryLimit, (bytes) => {
      this.budgetBytes = bytes;
    });
  }

  get sharesHeap(): boolean {
    return !this.engine.service(Ownership).ownsProcess;
  }

  get durationMs(): number {
    return Math.floor(this.engine.host.elapsedMs() - this.startMs);
  }

  shouldPause(): boolean {
    const nowMs = this.engine.host.elapsedMs();
    if (this.busyRun !== undefined) return nowMs - this.sliceStartMs >= BUSY_SLICE_MS;
    if (Number.isNaN(this.startMs)) this.startMs = nowMs;
    return this.thresholdMs > 0 && nowMs - this.startMs >= this.thresholdMs;
  }

  measureHeap(): HeapUse {
    return this.engine.host.measureHeap();
  }

  processorSeconds(): number {
    return this.engine.host.processorSeconds();
  }

  collectGarbage(): void {
    this.engine.host.collectGarbage();
  }

  random(): number {
    return (this.engine.host.randomSeed() >>> 0) / 2 ** 32;
  }

  /** Refuses a command that needs more of the heap than a script may take. */
  checkRoom(sizeBytes: number): void {
    if (sizeBytes < MIN_CHECKED_BYTES) return;
    try {
      new Execution(this, NO_GLOBALS).checkRoom(sizeBytes);
    } catch (error) {
      throw error instanceof LuaError ? new ReplyError(messageOf(error)) : error;
    }
  }

  /** Checks that the program may run, and reads its keys and other arguments. */
  prepare(call: Call, { flags }: Program, keyCount: number): void {
    const { args } = call;
    const isReadonlyCommand = call.command.has(Flag.readonly);
    if (flags?.["no-cluster"] && this.engine.keyspace.isSharded) {
      throw new ReplyError("ERR Can not run script on cluster, 'no-cluster' flag is set.");
    }
    if (isReadonlyCommand && flags !== undefined && !flags["no-writes"]) {
      throw new ReplyError("ERR Can not execute a script with write flag using *_ro command.");
    }
    this.session.begin(call, flags, isReadonlyCommand || flags?.["no-writes"] === true);
    this.argumentBytes = args.sizeBytes;
    this.checkRoom(this.argumentBytes + args.count * BYTES_PER_STRING);
    this.session.given = new ScriptArguments(args, keyCount);
  }

  /** Runs what was prepared, and writes the reply. A function is passed its arguments; a script finds them in `globals`. */
  run(call: Call, program: Program, manager: Manager, main: LuaFunction, globals: LuaTable): Task | undefined {
    const { db } = call.client;
    const { keys, values } = this.session.given;
    const execution = new Execution(this, globals, manager === "FUNCTION");
    execution.noteSize(this.argumentBytes);
    this.startMs = Number.NaN;
    try {
      const isDone = manager === "SCRIPT" ? execution.start(main) : execution.start(main, keys, values);
      if (!isDone) return this.runBusy({ call, program, manager, isKilled: false }, execution, db);
      writeValue(call, execution.value, this.session.reply.protocol);
    } catch (error) {
      this.fail(call, program, db, error);
    }
    this.finish(call, db);
    return undefined;
  }

  kill(manager: Manager): void {
    const run = this.busyRun;
    if (run === undefined) throw new ReplyError("NOTBUSY No scripts in execution right now.");
    if (run.call.client.isInternal) {
      throw new ReplyError(
        "UNKILLABLE The busy script was sent by a master instance in the context of replication and cannot be killed.",
      );
    }
    if (this.session.hasWritten) {
      throw new ReplyError(
        "UNKILLABLE Sorry the script already executed write commands against the dataset. You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.",
      );
    }
    if (run.manager !== manager) throw new ReplyError(busyError(run.manager));
    run.isKilled = true;
  }

  private *runBusy(run: BusyRun, execution: Execution, db: Database): Task {
    const { call, program, manager } = run;
    const { host } = this.engine;
    this.busyRun = run;
    host.log(
      "warning",
      `Script ${program.name} is still running after ${this.durationMs} ms. ${manager} KILL may stop it.`,
    );
    try {
      do {
        yield busyError(manager);
        this.sliceStartMs = host.elapsedMs();
      } while (!run.isKilled && !execution.resume());
      if (run.isKilled) throw new LuaError("Script killed by user with SCRIPT KILL...", execution.pausedSite);
      writeValue(call, execution.value, this.session.reply.protocol);
    } catch (error) {
      this.fail(call, program, db, error);
    }
    this.finish(call, db);
  }

  private fail(call: Call, program: Program, db: Database, error: unknown): void {
    if (!(error instanceof LuaError)) {
      this.finish(call, db);
      throw error;
    }
    const { chunkName, line } = error.site;
    const place = line < 0 ? "" : `, on ${chunkName}:${line}`;
    writeScriptError(call, `${messageOf(error)} script: ${program.name}${place}.`, isCounted(error.value));
  }

  private finish(call: Call, db: Database): void {
    call.client.db = db;
    this.busyRun = undefined;
    this.session.end();
  }
}
