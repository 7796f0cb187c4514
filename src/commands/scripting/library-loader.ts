import type { Engine } from "../../engine/engine.ts";
import {
  charge,
  compilingBytes,
  createGlobals,
  Execution,
  type Host,
  LuaError,
  LuaSyntaxError,
  type LuaTable,
  type LuaValue,
  load,
  NO_VALUES,
  type Result,
  strictTable,
} from "../../lua/index.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { messageOf, raiseError } from "./errors.ts";
import { basicMembers, redisGlobals } from "./redis-api.ts";
import { type LibraryFunction, readRegistration } from "./registration.ts";
import { Runner } from "./runner.ts";

/** About what V8 keeps for a compiled library. Charging it stops FUNCTION LOAD before the heap is full. */
const COMPILED_BYTES = 4096;
const COMPILED_BYTES_PER_SOURCE_BYTE = 30;

/** Runs the top level of libraries, which sees nothing but a small `redis` table. */
export class LibraryLoader {
  /** The globals of every library. They show `loadingGlobals` while one loads, and otherwise `runningGlobals`. */
  readonly globals = strictTable({});
  readonly runner: Runner;
  private readonly runningGlobals: LuaTable;
  private readonly loadingGlobals: LuaTable;
  /** By name in lower case. Undefined unless a library is loading. */
  private registered: Map<string, LibraryFunction> | undefined;

  constructor(private readonly engine: Engine) {
    this.runner = engine.service(Runner);
    this.runningGlobals = createGlobals(redisGlobals(engine, this.runner.session, {}));
    const redis = strictTable({ register_function: (...values) => this.register(values), ...basicMembers(engine) });
    this.loadingGlobals = strictTable({ redis, server: redis });
    this.globals.mirror(this.runningGlobals);
  }

  load(code: string, timeoutMs: number): LibraryFunction[] {
    this.runner.checkRoom(compilingBytes(code.length));
    const registered = new Map<string, LibraryFunction>();
    this.registered = registered;
    this.globals.mirror(this.loadingGlobals);
    try {
      const main = load({ source: code, name: "@user_function", hasChangingGlobals: true }, this.globals);
      const isDone = new Execution(this.hostFor(timeoutMs), this.globals, true).start(() => {
        charge(COMPILED_BYTES + code.length * COMPILED_BYTES_PER_SOURCE_BYTE);
        return main();
      });
      if (!isDone) throw new ReplyError("ERR Error registering functions: ERR FUNCTION LOAD timeout");
    } catch (error) {
      if (error instanceof LuaSyntaxError) throw new ReplyError(`ERR Error compiling function: ${error.message}`);
      throw error instanceof LuaError ? new ReplyError(`ERR Error registering functions: ${messageOf(error)}`) : error;
    } finally {
      this.registered = undefined;
      this.globals.mirror(this.runningGlobals);
    }
    if (registered.size === 0) throw new ReplyError("ERR No functions registered");
    return [...registered.values()];
  }

  private hostFor(timeoutMs: number): Host {
    const { runner } = this;
    const { host } = this.engine;
    const deadlineMs = host.elapsedMs() + timeoutMs;
    return {
      budgetBytes: runner.budgetBytes,
      fuelPerPoll: runner.fuelPerPoll,
      sharesHeap: runner.sharesHeap,
      shouldPause: () => host.elapsedMs() > deadlineMs,
      measureHeap: () => host.measureHeap(),
      collectGarbage: () => host.collectGarbage(),
      processorSeconds: () => host.processorSeconds(),
      random: () => runner.random(),
    };
  }

  private register(values: LuaValue[]): Result {
    const registered =
      this.registered ?? raiseError("redis.register_function can only be called on FUNCTION LOAD command");
    const declared = readRegistration(values);
    if (registered.has(declared.name.toLowerCase())) raiseError("Function already exists in the library");
    registered.set(declared.name.toLowerCase(), declared);
    return NO_VALUES;
  }
}
