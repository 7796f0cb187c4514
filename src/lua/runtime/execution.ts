import { checkHeap } from "./budget.ts";
import { keepSavedFrames, NATIVE_SITE, runFrames, SUSPENDED, toLuaError, vm } from "./machine.ts";
import { LuaTable } from "./table.ts";
import { type Frame, firstOf, type LuaFunction, type LuaValue, type Result, type Site } from "./values.ts";

export interface HeapUse {
  readonly usedBytes: number;
  readonly limitBytes: number;
  /** The part of `usedBytes` that has yet to outlive a minor collection. */
  readonly youngBytes: number;
}

/** What a running script needs from the program around it. */
export interface Host {
  /** How far one run may grow the heap. */
  readonly budgetBytes: number;
  /** Roughly how many operations pass between two polls, which look at the heap and ask `shouldPause`. */
  readonly fuelPerPoll: number;
  /** The heap is another program's, so its size says nothing of scripts, and `collectGarbage` does nothing. */
  readonly sharesHeap?: boolean;
  /** Orders strings, if not by their bytes. */
  readonly collate?: ((left: string, right: string) => number) | undefined;
  shouldPause(): boolean;
  measureHeap(): HeapUse;
  collectGarbage(): void;
  processorSeconds(): number;
  /** In [0, 1). Seeds `math.random` for a script that sets no seed. */
  random(): number;
}

/** About how many bytes a script may work through between two polls, if each operation reads its largest value. */
const BYTES_PER_POLL = 2 ** 30;

/** One run of a function. To stop a paused run, drop it. */
export class Execution {
  /** The function's first result, once it has finished. */
  value: LuaValue = undefined;
  heapBaseBytes = Number.POSITIVE_INFINITY;
  nestedCoroutines = 0;
  fuelPerPoll: number;
  fuelUntilHeapCheck = 0;
  readonly frames: Frame[] = [];
  private libraryState: Map<object, unknown> | undefined = undefined;

  constructor(
    readonly host: Host,
    readonly globals: LuaTable,
    /** Whether the function can keep values after the run, as in upvalues. The size of the whole heap then limits it too. */
    readonly mayRetain = false,
  ) {
    this.fuelPerPoll = host.fuelPerPoll;
  }

  /** Even `==` takes as long as its strings are, so a run that has a large value is polled more often. */
  noteSize(sizeBytes: number): void {
    if (sizeBytes * this.fuelPerPoll <= BYTES_PER_POLL) return;
    this.fuelPerPoll = Math.ceil(BYTES_PER_POLL / sizeBytes);
    if (vm.fuel > this.fuelPerPoll) vm.fuel = this.fuelPerPoll;
  }

  /** Returns whether the function finished; if not, it is paused. Throws a LuaError if it failed. */
  start(callee: LuaFunction, first?: LuaValue, second?: LuaValue): boolean {
    this.takeRegisters();
    try {
      const result = first === undefined ? callee() : callee(first, second);
      if (result === SUSPENDED) keepSavedFrames(this.frames);
      return this.settle(result);
    } catch (thrown) {
      throw toLuaError(thrown);
    } finally {
      vm.execution = IDLE;
    }
  }

  /** Throws a LuaError unless the heap has room for that much more, as for large arguments. */
  checkRoom(sizeBytes: number): void {
    this.takeRegisters();
    try {
      checkHeap(sizeBytes);
    } finally {
      vm.execution = IDLE;
    }
  }

  checkHeapAt(site: Site): void {
    checkHeap(0, site);
  }

  /** Carries on after a pause, with the same outcomes as `start`. */
  resume(): boolean {
    this.takeRegisters();
    try {
      return this.settle(runFrames(this.frames, undefined));
    } finally {
      vm.execution = IDLE;
    }
  }

  /** Where the outermost coroutine is paused. */
  get pausedSite(): Site {
    return this.frames.findLast(({ site }) => site !== undefined)?.site ?? NATIVE_SITE;
  }

  /** Keeps a library's state, such as a random seed. It ends with the run, so no script changes the next one. */
  remember(owner: object, state: unknown): void {
    this.libraryState ??= new Map();
    this.libraryState.set(owner, state);
  }

  recall<State>(owner: object): State | undefined {
    return this.libraryState?.get(owner) as State | undefined;
  }

  private takeRegisters(): void {
    vm.execution = this;
    vm.coroutine = undefined;
    vm.site = NATIVE_SITE;
    // Fuel is not refilled, so that many short runs are polled like one long one.
    if (vm.fuel > this.fuelPerPoll) vm.fuel = this.fuelPerPoll;
    vm.depth = 0;
  }

  private settle(outcome: Result): boolean {
    let result = outcome;
    while (result === SUSPENDED) {
      if (vm.suspension === "pause") return false;
      vm.depth = 0;
      result = runFrames(this.frames, undefined);
    }
    this.value = firstOf(result);
    return true;
  }
}

/** Stands in the registers between runs, so that they keep no host alive. */
const IDLE = new Execution({ fuelPerPoll: 0 } as Host, new LuaTable());
