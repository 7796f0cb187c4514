// One socket to a server. No client library will do: a command line has to send any command as typed, and show
// every frame that comes back.
import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import { Decoder, type Frame } from "./decoder.ts";
import { describeError, Failure } from "./failure.ts";
import type { Reply } from "./reply.ts";
import { addressOf, type Target, type Wire, type WireListener } from "./target.ts";
import type { Bytes } from "./text.ts";

export type Command = readonly Bytes[];

/** Takes one frame, and says whether it was the last that the request waits for. */
export type FrameReader = (frame: Reply) => boolean;

interface Request {
  read: FrameReader;
  takesPushes: boolean;
  resolve(): void;
  reject(error: Error): void;
}

const CONNECT_TIMEOUT_MS = 10_000;

export class ConnectionLost extends Failure {}

export function encode(command: Command): Bytes {
  let encoded = `*${command.length}\r\n`;
  for (const word of command) encoded += `$${word.length}\r\n${word}\r\n`;
  return encoded;
}

/** Turns an error reply into a `Failure`, with advice where there is any. */
export function refusal(error: Error): Failure {
  if (error.message.startsWith("NOAUTH")) {
    return new Failure("The server needs a password. Give it with -a, or in the REDISCLI_AUTH variable.");
  }
  if (error.message.startsWith("WRONGPASS")) {
    return new Failure("The server refused the password. Check -a (or REDISCLI_AUTH) and --user.");
  }
  if (/^ERR AUTH.* without any password/.test(error.message)) {
    return new Failure("The server has no password. Leave out -a, and unset REDISCLI_AUTH.");
  }
  return new Failure(error.message);
}

function unreachable(target: Target, error: NodeJS.ErrnoException): Failure {
  const address = addressOf(target);
  const code = error.code ?? "";
  if (code === "ECONNREFUSED" || code === "ENOENT") {
    return new Failure(`No server is listening at ${address}. Start one with "npx merzdb", or check -h and -p.`);
  }
  if (code === "ENOTFOUND" || code === "EAI_AGAIN")
    return new Failure(`Cannot find the host ${target.host}. Check -h.`);
  if (/CERT|SIGNATURE/.test(code)) {
    return new Failure(`Cannot trust the certificate of ${address} (${code}). Check --cacert and --sni.`);
  }
  const reason = code === "ABORT_ERR" ? "timed out" : code || describeError(error);
  const advice = target.tls ? "that the port speaks TLS, and --cert and --key" : "-h and -p";
  return new Failure(`Cannot connect to ${address} (${reason}). Check ${advice}.`);
}

async function openSocket(target: Target): Promise<Socket> {
  const { host, port, socketPath, tls } = target;
  const address = socketPath === undefined ? { host, port } : { path: socketPath };
  let socket: Socket | undefined;
  try {
    const servername = tls?.servername ?? (isIP(host) ? undefined : host);
    socket = tls ? (await import("node:tls")).connect({ ...address, ...tls, servername }) : connect(address);
    await once(socket, tls ? "secureConnect" : "connect", { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
    return socket.setNoDelay(true).setKeepAlive(true, 15_000);
  } catch (error) {
    socket?.destroy();
    throw unreachable(target, error as NodeJS.ErrnoException);
  }
}

function wireOf(socket: Socket, { onData, onClose }: WireListener): Wire {
  socket.on("data", onData).on("error", onClose).on("close", onClose);
  return { write: (bytes) => socket.write(bytes), close: () => socket.destroy() };
}

function greeting({ user, password, db, protocol }: Target): Command[] {
  const commands: Command[] = [];
  if (password !== undefined) commands.push(user ? ["AUTH", user, password] : ["AUTH", password]);
  if (protocol === 3) commands.push(["HELLO", "3"]);
  if (db !== 0) commands.push(["SELECT", String(db)]);
  return commands;
}

export class Connection {
  /** Receives what no request waits for, such as client tracking's invalidations. */
  onPush: (frame: Reply) => void = () => {};
  private onClosed = (): void => {};
  readonly closed = new Promise<void>((resolve) => {
    this.onClosed = resolve;
  });
  private readonly wire: Wire;
  private readonly requests: Request[] = [];
  private failure: Failure | undefined;
  private hasAnswered = false;

  static async open(target: Target): Promise<Connection> {
    if (target.user && target.password === undefined) throw new Failure("--user needs a password. Give it with -a.");
    const connection = new Connection(target.dial ?? (await openSocket(target)), target);
    try {
      const refused = (await connection.batch(greeting(target))).find((reply) => reply instanceof Error);
      if (refused) throw refusal(refused);
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  private constructor(
    private readonly carrier: Socket | ((listener: WireListener) => Wire),
    target: Target,
  ) {
    const address = addressOf(target);
    const decoder = new Decoder();
    const onData = (chunk: Uint8Array): void => {
      this.hasAnswered = true;
      let frames: Frame[] = [];
      try {
        frames = decoder.read(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
      } catch {
        this.close(new Failure(`${address} does not speak the Redis protocol. Check -p, or add --tls.`));
      }
      for (const frame of frames) this.receive(frame);
    };
    const onClose = (): void => {
      const tlsAdvice = target.tls ? "wants --cert and --key" : "wants --tls";
      const advice = this.hasAnswered ? "is still running" : `is running, and whether it ${tlsAdvice}`;
      this.close(new ConnectionLost(`The connection to ${address} was closed. Check that the server ${advice}.`));
    };
    this.wire = typeof carrier === "function" ? carrier({ onData, onClose }) : wireOf(carrier, { onData, onClose });
  }

  /** For a caller that streams. */
  get socket(): Socket {
    if (typeof this.carrier === "function") throw new TypeError("This connection has no socket");
    return this.carrier;
  }

  get isOpen(): boolean {
    return this.failure === undefined;
  }

  /** Writes `bytes`, and passes the frames that come back to `read` until it has had enough. */
  exchange(bytes: Bytes, read: FrameReader, takesPushes = false): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.requests.push({ read, takesPushes, resolve, reject });
      this.wire.write(Buffer.from(bytes, "latin1"));
    });
  }

  /** Sends commands in one write. Error replies are returned, not thrown. */
  async batch(commands: readonly Command[]): Promise<Reply[]> {
    const replies: Reply[] = [];
    if (commands.length === 0) return replies;
    await this.exchange(commands.map(encode).join(""), (reply) => replies.push(reply) === commands.length);
    return replies;
  }

  /** Sends one command. An error reply is thrown. */
  async call(...command: Command): Promise<Reply> {
    const [reply = null] = await this.batch([command]);
    if (reply instanceof Error) throw refusal(reply);
    return reply;
  }

  close(reason: Failure = new ConnectionLost("Stopped.")): void {
    this.failure ??= reason;
    this.wire.close();
    this.onClosed();
    for (const request of this.requests.splice(0)) request.reject(this.failure);
  }

  private receive({ reply, isPush }: Frame): void {
    const request = this.requests[0];
    if (request === undefined || (isPush && !request.takesPushes)) return this.onPush(reply);
    if (request.read(reply)) this.requests.shift()?.resolve();
  }
}
