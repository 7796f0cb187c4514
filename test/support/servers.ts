import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Address, type Client, connect } from "./client.ts";
import { eventually } from "./eventually.ts";
import { freePort } from "./ports.ts";

export const MERZDB_BIN = fileURLToPath(new URL("../../dist/merzdb.cjs", import.meta.url));

/** redis-server's arguments. A config file comes first. */
export type ServerArguments = readonly (string | number)[];

export interface ServerOptions {
  /** False leaves out `--save "" --appendonly no`, so that the server's own defaults apply. */
  volatile?: boolean;
  /** Where to check readiness, when not on the plain port. */
  address?: Address;
  /** False returns as soon as the process exists, as when a test watches it load. */
  wait?: boolean;
  /** A command that execs the server, such as `["taskset", "-c", "0"]`. */
  wrapper?: readonly string[];
  env?: Record<string, string>;
}

/** Starts the built bin. MERZDB_SERVER names a binary to stand in for it, which checks a test against real Redis. */
export function startMerzdb(
  args: ServerArguments = [],
  options: ServerOptions & { nodeFlags?: readonly string[]; runtime?: string } = {},
): Promise<Server> {
  const standIn = process.env.MERZDB_SERVER;
  if (standIn) return startRedis(args, { ...options, binary: standIn });
  return start([options.runtime ?? process.execPath, ...(options.nodeFlags ?? []), MERZDB_BIN], args, options);
}

/** Starts `binary`, or REDIS_SERVER, or the redis-server on the PATH. */
export function startRedis(
  args: ServerArguments = [],
  options: ServerOptions & { binary?: string } = {},
): Promise<Server> {
  const binary = options.binary ?? (process.env.REDIS_SERVER || "redis-server");
  return start([binary.includes("/") ? resolve(binary) : binary], args, options);
}

const PORT_ATTEMPTS = 5;
const STOP_TIMEOUT_MS = 20_000;

/** Rejects, with the server's output in the message, when it exits before it is ready. */
async function start(program: string[], args: ServerArguments, options: ServerOptions): Promise<Server> {
  const givenPort = flagValue(args, "--port");
  for (let attempt = 1; ; attempt++) {
    const server = new Server(program, args, options, Number(givenPort ?? (await freePort())));
    try {
      await server.restart();
      return server;
    } catch (error) {
      await server.stop("SIGKILL");
      const clashed = givenPort === undefined && /EADDRINUSE|already in use/i.test(String(error));
      if (!clashed || attempt === PORT_ATTEMPTS) throw error;
    }
  }
}

function flagValue(args: ServerArguments, flag: string): string | undefined {
  return args.includes(flag) ? String(args[args.lastIndexOf(flag) + 1]) : undefined;
}

const unstopped = new Set<Server>();
process.on("exit", () => {
  for (const server of unstopped) server.discard();
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

/** A server process on loopback. One that a test forgets keeps nothing alive, and dies with the test's process. */
export class Server {
  /** The data folder: temporary, unless `--dir` was given. */
  readonly dir: string;
  private readonly home = mkdtempSync(join(tmpdir(), "merzdb-"));
  private readonly logPath = join(this.home, "output.log");
  private readonly clients: Client[] = [];
  private child: ChildProcess | undefined;

  constructor(
    private readonly program: string[],
    private args: ServerArguments,
    private readonly options: ServerOptions,
    readonly port: number,
  ) {
    mkdirSync(join(this.home, "data"));
    this.dir = flagValue(args, "--dir") ?? join(this.home, "data");
    unstopped.add(this);
  }

  get url(): string {
    return `redis://127.0.0.1:${this.port}`;
  }

  get pid(): number {
    return this.child?.pid as number;
  }

  get running(): boolean {
    return this.child?.exitCode === null && this.child.signalCode === null;
  }

  /** Everything that it has printed, across restarts. */
  log(): string {
    return readFileSync(this.logPath, "utf8");
  }

  /** A new connection, closed when the server stops. */
  async connect(): Promise<Client> {
    const client = await connect(this.options.address ?? this.port);
    this.clients.push(client);
    return client;
  }

  /** Waits for the process to end, and gives its exit code, or null after a fatal signal. */
  async exited(): Promise<number | null> {
    await eventually(() => !this.running, STOP_TIMEOUT_MS);
    return this.child?.exitCode ?? null;
  }

  /** Ends the process and keeps its folder and port for `restart`. Gives the exit code. */
  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    this.child?.kill(signal);
    return this.exited();
  }

  /** Starts it again on the same port and folder, with new arguments if given. If it runs, SIGTERM ends it first. */
  async restart(args: ServerArguments = this.args): Promise<void> {
    await this.kill("SIGTERM");
    this.args = args;
    const [file, ...rest] = [...(this.options.wrapper ?? []), ...this.program, ...this.commandLine()];
    const output = openSync(this.logPath, "a");
    const env = { ...process.env, ...this.options.env };
    this.child = spawn(file, rest, { cwd: this.home, env, stdio: ["ignore", output, output] });
    closeSync(output);
    await once(this.child, "spawn");
    this.child.unref();
    if (this.options.wait !== false) await this.ready();
  }

  /** Waits until it answers and has loaded its data. */
  async ready(): Promise<void> {
    await eventually(() => !this.running || this.answers(), 120_000);
    if (!this.running) throw new Error(`The server exited with code ${this.child?.exitCode}:\n${this.log()}`);
  }

  /** Ends the process and removes its temporary folder. */
  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    try {
      await this.kill(signal);
    } finally {
      this.discard();
    }
  }

  /** `stop`, without waiting. */
  discard(): void {
    this.child?.kill("SIGKILL");
    for (const client of this.clients) client.close();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
    unstopped.delete(this);
  }

  private commandLine(): string[] {
    const defaults = [
      ["--port", this.port],
      ["--bind", "127.0.0.1"],
      ["--dir", this.dir],
    ];
    if (this.options.volatile !== false) defaults.push(["--save", ""], ["--appendonly", "no"]);
    return [...this.args, ...defaults.filter(([flag]) => !this.args.includes(flag)).flat()].map(String);
  }

  private async answers(): Promise<boolean> {
    const client = await connect(this.options.address ?? this.port);
    try {
      const [ping, info] = await client.pipeline([["PING"], ["INFO", "server"]]);
      // After a port clash, another process answers until ours gives up.
      const pid = /process_id:(\d+)/.exec(info.raw)?.[1];
      return !ping.raw.startsWith("-LOADING") && (pid === undefined || Number(pid) === this.pid);
    } finally {
      client.close();
    }
  }
}
