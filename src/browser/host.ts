// Stands in for server/node-host.ts.
import { exactTimer, type Host, type Timer } from "../engine/host.ts";
import type { Network } from "../engine/transport.ts";
import { originFileSystem } from "./file-system.ts";
import { fetchParts } from "./parts.ts";

// Captured now, so that a test's fake timers do not stop the engine.
const { setTimeout, clearTimeout } = globalThis;
const elapsedMs = performance.now.bind(performance);

/** A browser does not tell how large its heap is or may get. Lua takes its limit on one allocation from this. */
const ASSUMED_HEAP_BYTES = 2 ** 30;
const NO_SOCKETS = "a browser has no sockets";

function setTimer(delayMs: number, task: () => void): Timer {
  return exactTimer(delayMs, task, elapsedMs, (fire, ms) => setTimeout(fire, ms), clearTimeout);
}

/** A page may not wait, and a worker may only with cross-origin isolation. */
function sleep(durationMs: number): void {
  for (const endMs = elapsedMs() + durationMs; elapsedMs() < endMs; );
}

const deferred: (() => void)[] = [];
let channel: InstanceType<typeof MessageChannel> | undefined;

/** A message is the one kind of task that no browser delays or throttles. */
function defer(task: () => void): void {
  if (channel === undefined) {
    channel = new MessageChannel();
    Object.assign(channel.port1, { onmessage: () => deferred.shift()?.() });
  }
  deferred.push(task);
  channel.port2.postMessage(undefined);
}

const noNetwork: Network = {
  clientPort: () => 0,
  connect(_to, _isTls, listener) {
    const failure = setTimer(0, () => listener.closed(NO_SOCKETS));
    const ignore = (): void => {};
    return {
      address: "",
      localAddress: "",
      backlogBytes: 0,
      send(output) {
        output.length = 0;
      },
      close: failure.cancel,
      lend: ignore,
      setPaused: ignore,
      setIdle: ignore,
    };
  },
  listen: () => Promise.reject(new Error(NO_SOCKETS)),
};

export const nodeHost: Host = {
  fileSystem: originFileSystem,
  createNetwork: () => noNetwork,
  nowMs: () => Date.now(),
  elapsedMs,
  processorSeconds: () => 0,
  defer,
  setTimer,
  sleep,
  randomSeed: () => crypto.getRandomValues(new Int32Array(1))[0],
  log: () => {},
  measureHeap: () => ({ usedBytes: 0, limitBytes: ASSUMED_HEAP_BYTES, youngBytes: 0 }),
  collectGarbage: () => {},
  startCollection: () => {},
  fetchCode: () => fetchParts(),
};
