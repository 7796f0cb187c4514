import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";
import {
  type Argument,
  type Command,
  encodeCommand,
  type Frame,
  FrameParser,
  isError,
  toValue,
  type Value,
} from "./resp.ts";

/** A loopback port, a `redis://` URL, a Unix socket's path, or the same with options. */
export type Address = number | string | { port?: number; host?: string; path?: string; tls?: tls.ConnectionOptions };

export async function connect(address: Address): Promise<Client> {
  if (typeof address === "number") return connect({ port: address });
  if (typeof address === "string") {
    if (!address.startsWith("redis://")) return connect({ path: address });
    const { hostname, port } = new URL(address);
    return connect({ host: hostname.replace(/[[\]]/g, ""), port: Number(port) });
  }
  const target = { host: address.host ?? "127.0.0.1", port: address.port as number, path: address.path };
  const socket = address.tls ? tls.connect({ ...target, ...address.tls }) : net.connect(target);
  await once(socket, address.tls ? "secureConnect" : "connect");
  return new Client(socket);
}

const isPush = (frame: Frame): boolean => frame.type === ">";
const isReply = (frame: Frame): boolean => !isPush(frame);

/**
 * A client that hides nothing. Strings are latin1 both ways; pass a Buffer to send UTF-8.
 * Every wait fails once the connection closes or `timeoutMs` passes, and an idle client keeps no process alive.
 *
 * @example
 * assert.equal(await client.raw("GET", "k"), "$-1\r\n");
 * assert.deepEqual(await client.call("MGET", "k"), [null]);
 * await assert.rejects(client.call("GET"), /wrong number/);
 */
export class Client {
  timeoutMs = 30_000;
  /** What has arrived and has not been read. */
  readonly unread: Frame[] = [];
  private readonly parser = new FrameParser();
  private readonly waiters = new Set<() => void>();
  private failure: Error | undefined;

  constructor(readonly socket: net.Socket) {
    socket.setNoDelay(true).setEncoding("latin1").unref();
    socket.on("data", (bytes: string) => {
      try {
        for (const frame of this.parser.push(bytes)) this.unread.push(frame);
      } catch (error) {
        socket.destroy(error as Error);
      }
      this.wake();
    });
    socket.on("error", (error) => {
      this.failure = error;
    });
    socket.on("close", () => this.wake());
  }

  /** Sends a command and gives its parsed reply. An error reply is thrown as a ReplyError. */
  async call(...command: Argument[]): Promise<Value> {
    const [frame] = await this.pipeline([command]);
    if (isError(frame)) throw toValue(frame);
    return toValue(frame);
  }

  /** Sends a command and gives its reply's bytes, errors too. */
  async raw(...command: Argument[]): Promise<string> {
    return (await this.pipeline([command]))[0].raw;
  }

  /** Sends the commands in one write and gives a frame for each. Like `call` and `raw`, it leaves pushes unread. */
  pipeline(commands: readonly Command[]): Promise<Frame[]> {
    this.write(commands.map(encodeCommand).join(""));
    return this.take(commands.length, isReply);
  }

  /** Sends a command without waiting for a reply. */
  send(...command: Argument[]): void {
    this.write(encodeCommand(command));
  }

  write(bytes: string | Uint8Array): void {
    this.socket.write(bytes, "latin1");
  }

  /** The next frame, reply or push. */
  async readFrame(): Promise<Frame> {
    return (await this.take(1, () => true))[0];
  }

  /** The next frame, parsed. An error reply is returned, not thrown. */
  async read(): Promise<Value> {
    return toValue(await this.readFrame());
  }

  async readRaw(): Promise<string> {
    return (await this.readFrame()).raw;
  }

  /** The next RESP3 push, parsed. In RESP2, messages are ordinary frames: use `read`. */
  async readPush(): Promise<Value> {
    return toValue((await this.take(1, isPush))[0]);
  }

  /** Waits until the connection is closed, and gives the bytes that were never read. */
  closed(): Promise<string> {
    return this.waitFor("the connection to close", () =>
      this.socket.closed ? this.unread.map((frame) => frame.raw).join("") + this.parser.rest : undefined,
    );
  }

  close(): void {
    this.socket.destroy();
  }

  private take(count: number, wanted: (frame: Frame) => boolean): Promise<Frame[]> {
    const taken: Frame[] = [];
    return this.waitFor("a reply", () => {
      for (const frame of this.unread.splice(0)) {
        (taken.length < count && wanted(frame) ? taken : this.unread).push(frame);
      }
      return taken.length === count ? taken : undefined;
    });
  }

  private waitFor<T>(what: string, attempt: () => T | undefined): Promise<T> {
    return new Promise((resolve, reject) => {
      const check = (timedOut = false): void => {
        const result = attempt();
        if (result === undefined && !timedOut && !this.socket.closed) return;
        clearTimeout(timer);
        this.waiters.delete(check);
        if (result !== undefined) return resolve(result);
        const reason = timedOut ? `${this.timeoutMs} ms passed` : (this.failure?.message ?? "The connection closed");
        reject(new Error(`${reason} while waiting for ${what}`));
      };
      const timer = setTimeout(check, this.timeoutMs, true);
      this.waiters.add(check);
      check();
    });
  }

  private wake(): void {
    for (const waiter of this.waiters) waiter();
  }
}
