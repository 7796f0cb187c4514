import { connect, type Socket, type TcpNetConnectOpts } from "node:net";
import type { Engine } from "../../engine/engine.ts";
import { sourceAddress } from "../../settings/source-address.ts";

const IDLE_MS = 10_000;
const MAX_KEPT_LINKS = 64;
const MAX_LINE_CHARS = 64 * 1024;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export interface Exchange {
  /** The reply lines so far, with their markers. */
  readonly replies: string[];
  isOver: boolean;
  /** Set if the exchange ended before every reply came. */
  failure: "connecting" | "reading" | undefined;
}

/** The connections that MIGRATE keeps, so that moving a slot's keys does not connect once for each batch. */
export class MigrationLinks {
  /** How to reach a target. A cluster that speaks TLS replaces it. */
  connect: (options: TcpNetConnectOpts) => Socket = connect;
  private readonly idle = new Map<string, Socket>();

  constructor(readonly engine: Engine) {}

  get size(): number {
    return this.idle.size;
  }

  /** Sends commands that each get a reply of one line. `timeoutMs` bounds each silence, not the whole. */
  exchange(host: string, port: number, request: Buffer, replyCount: number, timeoutMs: number): Exchange {
    const address = `${host}:${port}`;
    const socket = this.take(address) ?? this.open(host, port);
    const exchange: Exchange = { replies: [], isOver: false, failure: undefined };
    let stage: Exchange["failure"] = socket.connecting ? "connecting" : "reading";
    let rest = "";
    const end = (failure: Exchange["failure"]): void => {
      socket.off("data", onData).off("close", onLoss).off("timeout", onTimeout);
      Object.assign(exchange, { isOver: true, failure });
      if (failure) socket.destroy();
      else this.keep(address, socket);
    };
    const onData = (text: string): void => {
      const lines = (rest + text).split("\r\n");
      rest = lines.pop() as string;
      for (const line of lines) {
        // Anything else is not a Redis, and must not be taken to have the key.
        if (!/^[+-]/.test(line) || exchange.replies.length === replyCount) return end("reading");
        exchange.replies.push(line);
      }
      if (exchange.replies.length === replyCount) end(undefined);
      else if (rest.length > MAX_LINE_CHARS) end("reading");
    };
    const onLoss = (): void => end(stage);
    // Timers run before reads, so after a hold-up of our own the answer may be waiting. Progress restarts the timer.
    const onTimeout = (): void => {
      const [stageThen, bytesThen] = [stage, socket.bytesRead];
      setImmediate(() => {
        if (!exchange.isOver && stage === stageThen && socket.bytesRead === bytesThen) onLoss();
      });
    };
    if (socket.connecting) {
      socket.once("connect", () => {
        stage = "reading";
      });
    }
    socket.on("data", onData).on("close", onLoss).on("timeout", onTimeout);
    socket.setTimeout(Math.min(timeoutMs, MAX_TIMEOUT_MS)).write(request);
    return exchange;
  }

  close(): void {
    for (const socket of this.idle.values()) socket.destroy();
  }

  private open(host: string, port: number): Socket {
    const localAddress = this.engine.config.get(sourceAddress) || undefined;
    const socket = this.connect({ host, port, localAddress }).setNoDelay().setEncoding("latin1");
    // Every error is followed by "close".
    return socket.on("error", () => {});
  }

  private take(address: string): Socket | undefined {
    const socket = this.idle.get(address);
    this.idle.delete(address);
    socket?.removeAllListeners("data").removeAllListeners("timeout").removeAllListeners("close").ref();
    return socket;
  }

  private keep(address: string, socket: Socket): void {
    if (this.idle.size >= MAX_KEPT_LINKS) return void socket.destroy();
    const drop = (): void => {
      if (this.idle.get(address) === socket) this.idle.delete(address);
      socket.destroy();
    };
    this.idle.set(address, socket);
    socket.on("data", drop).on("close", drop).on("timeout", drop).setTimeout(IDLE_MS).unref();
  }
}
