import { syncBuiltinESMExports } from "node:module";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { runInThisContext } from "node:vm";
import threads, { type WorkerOptions } from "node:worker_threads";
import { Merzdb } from "../embed/database.ts";
import { createGuest } from "../embed/guest.ts";
import * as live from "../embed/tools/live.ts"; // on first use
import { Access } from "../engine/acl/access.ts";
import { listenNow } from "../server/bind-now.ts";
import { serveAccepted } from "../server/socket-transport.ts";
import { AppSockets } from "./app-sockets.ts";
import { followTest, HOST, redirectTo, setVariables } from "./redirect.ts";
import { serveRest } from "./rest.ts";

const BACKLOG = 511;
const INSTANCE = Symbol.for("merzdb.testInstance");
const REDIRECTS = Symbol.for("merzdb.redirectsThreads");

export interface TestInstance {
  readonly db: Merzdb;
  /** The test file that it serves, where a runner keeps its modules from one file to the next. */
  file?: string;
  /** Lets the process end although the app's clients are connected. */
  release(): void;
  /** Stops depending on a moved or faked `Date`. */
  leaveDate(): void;
}

function redirectChildren(): void {
  const { NODE_OPTIONS = "" } = process.env;
  const flag = `--require ${JSON.stringify(join(__dirname, "test-child.cjs"))}`;
  if (!NODE_OPTIONS.includes(flag)) setVariables({ NODE_OPTIONS: `${NODE_OPTIONS} ${flag}`.trim() });
}

/** A thread reads NODE_OPTIONS only from an environment that it is given. */
function redirectThreads(): void {
  if (REDIRECTS in threads.Worker) return;
  const { env } = runInThisContext("process") as NodeJS.Process;
  threads.Worker = class extends threads.Worker {
    static readonly [REDIRECTS] = true;

    constructor(file: string | URL, options?: WorkerOptions) {
      super(file, { ...options, env: options?.env ?? { ...env } });
    }
  };
  syncBuiltinESMExports();
}

/** Nothing here waits, since Jest 29 and `require` cannot, and the app may read REDIS_URL in its first line. */
function start(): TestInstance {
  const guest = createGuest({});
  const { engine, network } = guest.instance;
  engine.service(Access).standsIn = true;
  void guest.instance.open();
  const db = new Merzdb(guest, { date: true });
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (socket) =>
    engine.isClosing ? socket.destroy() : serveAccepted(engine, socket).socket.unref(),
  );
  if (listenNow(server.unref(), HOST, 0, BACKLOG) !== 0) throw new Error(`merzdb cannot listen on ${HOST}`);
  const { port } = server.address() as AddressInfo;
  network.port = port;
  const sockets = new AppSockets();
  const rest = serveRest(engine);
  const retire = (): void => {
    sockets.sever();
    server.close();
    rest.close();
    void db.close();
  };
  redirectTo({ port, httpPort: rest.port, adopt: sockets.adopt, retire });
  redirectChildren();
  redirectThreads();
  const leaveDate = (): void => {
    guest.clock.leaveDate();
    live.restoreDate(engine);
  };
  return { db, release: () => sockets.release(), leaveDate };
}

/** The one instance of this global scope, however often the runner loads this module anew. `onStart` is called once. */
export function testInstance(onStart: (instance: TestInstance) => void): TestInstance {
  const known = (globalThis as { [INSTANCE]?: () => TestInstance })[INSTANCE];
  if (known) return known();
  const instance = start();
  // A function, because Jest empties the objects that a test file leaves among the globals.
  Object.defineProperty(globalThis, INSTANCE, { value: () => instance, configurable: true });
  onStart(instance);
  return instance;
}

/** For a process or thread that a test has started: its clients reach the test's instance, but it cannot control that. */
export function joinInstance(): Merzdb {
  followTest();
  return new Proxy({} as Merzdb, {
    get() {
      throw new Error("The merzdb instance belongs to the test that started this process. Connect to REDIS_URL");
    },
  });
}
