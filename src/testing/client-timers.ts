/*
 * ioredis connects in `process.nextTick`, and node-redis writes in `setImmediate`, so fake timers would stop both
 * without a word. Calls from these libraries therefore get the real thing, and all other calls the fake.
 */
import { clearImmediate, setImmediate } from "node:timers";
import { soon } from "../embed/local-clients.ts";

type Schedule = (task: (...args: unknown[]) => void, ...args: unknown[]) => unknown;

const CLIENT_FILE = /node_modules[\\/](ioredis|iovalkey|redis|@redis|@node-redis|standard-as-callback|bullmq)[\\/]/;

function isCalledByClient(callee: (...args: never[]) => unknown): boolean {
  const { stackTraceLimit, prepareStackTrace } = Error;
  const trace = { stack: "" };
  Error.stackTraceLimit = 1;
  // The runner's own would read source maps.
  Error.prepareStackTrace = (_, [caller]) => caller?.getFileName() ?? "";
  Error.captureStackTrace(trace, callee);
  const { stack } = trace;
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return CLIENT_FILE.test(stack);
}

/** Leaves a real function alone. Jest's and Vitest's fakes carry their clock. */
const sparingClients =
  (real: Schedule) =>
  (current: Schedule): Schedule => {
    if (!("clock" in current)) return current;
    const apply = (fake: Schedule, self: unknown, args: unknown[]): unknown =>
      Reflect.apply(isCalledByClient(apply) ? real : fake, self, args);
    return new Proxy<Schedule>(current, { apply });
  };

/** jsdom's timers are numbers, and node-redis calls `unref` on them. */
function withHandles(current: Schedule): Schedule {
  const apply = (schedule: Schedule, self: unknown, args: unknown[]): unknown => {
    const id = Reflect.apply(schedule, self, args);
    if (typeof id !== "number" || !isCalledByClient(apply)) return id;
    const handle: object = Object.assign(Object(id), { ref: () => handle, unref: () => handle });
    return handle;
  };
  return new Proxy<Schedule>(current, { apply });
}

/** Adapts the function that is there now, and each that fake timers put in its place. */
function watch(owner: object, name: string, adapt: (current: Schedule) => Schedule): void {
  const adapted = new WeakMap<Schedule, Schedule>();
  let current = (owner as Record<string, Schedule>)[name];
  // A fake gets its clock only after it has been put in place, so it is looked at when it is read.
  const get = (): Schedule => {
    if (typeof current !== "function") return current;
    const result = adapted.get(current) ?? adapt(current);
    if (result !== current) adapted.set(current, result).set(result, result);
    return result;
  };
  const set = (value: Schedule): void => {
    current = value;
  };
  Object.defineProperty(owner, name, { configurable: true, enumerable: true, get, set });
}

export function keepClientsRunning(): void {
  // Of the usual environments, only Jest's jsdom lacks this.
  if (globalThis.setImmediate === undefined) {
    Object.assign(globalThis, { setImmediate, clearImmediate });
    for (const name of ["setTimeout", "setInterval"]) watch(globalThis, name, withHandles);
  }
  watch(globalThis, "setImmediate", sparingClients(setImmediate));
  watch(globalThis, "clearImmediate", sparingClients(clearImmediate as unknown as Schedule));
  watch(
    process,
    "nextTick",
    sparingClients((task, ...args) => soon(() => task(...args))),
  );
}
