import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { LogLevel } from "../engine/host.ts";

const PRIORITIES = { debug: "debug", verbose: "info", notice: "notice", warning: "warning" };
/** Beyond this much that `logger` has not taken, messages are dropped. */
const MAX_UNSENT_BYTES = 1024 * 1024;

/** The system's log listens on a datagram Unix socket, which Node cannot open. So lines go to a `logger` for each level. */
export class Syslog {
  private readonly inputs = new Map<LogLevel, Socket>();
  private hasFailed = false;

  constructor(
    private readonly ident: string,
    private readonly facility: string,
    private readonly warn: (message: string) => void,
  ) {}

  /** `message` is one line. */
  write(level: LogLevel, message: string): void {
    if (this.hasFailed) return;
    const input = this.inputs.get(level) ?? this.start(level);
    if (input.writableLength < MAX_UNSENT_BYTES) input.write(`${message}\n`);
  }

  private start(level: LogLevel): Socket {
    const argv = ["-t", `${this.ident}[${process.pid}]`, "-p", `${this.facility}.${PRIORITIES[level]}`];
    // Detached, it outlives a Ctrl-C and takes the last lines. It ends with its input.
    const child = spawn("logger", argv, { stdio: ["pipe", "ignore", "ignore"], detached: true });
    child.on("error", (error) => this.fail(error.message)).on("exit", () => this.fail("logger has ended"));
    child.unref();
    const input = (child.stdin as Socket).on("error", () => {}).unref();
    this.inputs.set(level, input);
    return input;
  }

  private fail(reason: string): void {
    if (this.hasFailed) return;
    this.hasFailed = true;
    this.warn(`'syslog-enabled' has no effect: ${reason}`);
  }
}
