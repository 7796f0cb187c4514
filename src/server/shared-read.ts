/*
 * Reading every socket into one buffer saves an allocation and a stream event for each read. Node
 * offers that (`onread`) only to sockets that it is given a handle for, so an accepted socket's
 * handle is wrapped again. `_handle` is not public API, and this is the only file that touches it.
 * It is used only once a trial has shown that it works, which in Bun it does not.
 */
import { once } from "node:events";
import { fstatSync, writeSync } from "node:fs";
import { type AddressInfo, connect, createServer, type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { clearTimeout, setTimeout } from "node:timers";
import { allocateBlock, type Block } from "../memory/block.ts";

const READ_BYTES = 128 * 1024;
const LOOPBACK = "127.0.0.1";
/** Only a runtime that takes the handle and then stays silent waits this long. */
const TRIAL_TIMEOUT_MS = 2000;
const TRIAL_BYTE = 0x2b;

interface HandleOwner {
  _handle: { fd: number; useUserBuffer?(buffer: unknown): void } | null;
}

let sharedBlock: Block | undefined;
let trial: Promise<void> | undefined;
let canRead = false;
let canWrite = false;

export interface SharedReadSocket {
  readonly socket: Socket;
  /** For direct writes. It is -1 where those do not work, as on Windows, whose sockets have no descriptor. */
  readonly fd: number;
}

type OnRead = (block: Block, length: number) => void;

function readOptions(onRead: OnRead): OnReadOpts {
  sharedBlock ??= allocateBlock(READ_BYTES);
  const block = sharedBlock;
  const callback = (length: number): boolean => {
    onRead(block, length);
    return true;
  };
  return { buffer: block.bytes, callback };
}

function rewrap(accepted: Socket, onRead: OnRead): SharedReadSocket | undefined {
  const owner = accepted as unknown as HandleOwner;
  const handle = owner._handle;
  if (typeof handle?.useUserBuffer !== "function") return undefined;
  owner._handle = null;
  accepted.destroy();
  const options = { handle, allowHalfOpen: true, onread: readOptions(onRead) };
  return { socket: new Socket(options as SocketConstructorOpts), fd: handle.fd };
}

/** Sends a byte to itself and back. Whatever goes wrong, it only leaves the streams in use. */
async function runTrial(): Promise<void> {
  const sockets: Socket[] = [];
  const server = createServer({ pauseOnConnect: true }, (socket) => sockets.push(socket));
  const failure = new AbortController();
  const fail = (): void => failure.abort();
  const next = (emitter: NodeJS.EventEmitter, event: string) => once(emitter, event, { signal: failure.signal });
  const timeout = setTimeout(fail, TRIAL_TIMEOUT_MS);
  try {
    await next(server.listen({ host: LOOPBACK, port: 0, exclusive: true }), "listening");
    const client = connect((server.address() as AddressInfo).port, LOOPBACK).on("error", fail);
    sockets.push(client);
    client.write(Uint8Array.of(TRIAL_BYTE));
    const [accepted] = await next(server, "connection");
    const wrapped = rewrap(accepted, ({ bytes }, length) => server.emit("read", length === 1 && bytes[0]));
    if (wrapped === undefined) return;
    sockets.push(wrapped.socket.on("error", fail).on("data", fail));
    canRead = (await next(server, "read"))[0] === TRIAL_BYTE;
    if (!canRead || wrapped.fd < 0 || !fstatSync(wrapped.fd).isSocket()) return;
    writeSync(wrapped.fd, Uint8Array.of(TRIAL_BYTE));
    canWrite = (await next(client, "data"))[0][0] === TRIAL_BYTE;
  } finally {
    clearTimeout(timeout);
    for (const socket of sockets) socket.destroy();
    server.close();
  }
}

/** Finds out, once in a process, what `readIntoSharedBuffer` may do. Await it before listening. */
export function trySharedRead(): Promise<void> {
  trial ??= runTrial().catch(() => {});
  return trial;
}

/**
 * `accepted` must come from a server with `pauseOnConnect`. The bytes are valid only during `onRead`.
 * Undefined leaves the socket as it was, to be read as a stream.
 */
export function readIntoSharedBuffer(accepted: Socket, onRead: OnRead): SharedReadSocket | undefined {
  const wrapped = canRead ? rewrap(accepted, onRead) : undefined;
  return wrapped && !canWrite ? { socket: wrapped.socket, fd: -1 } : wrapped;
}

/**
 * The same for a TLS socket whose handshake has just ended. Its handle cannot change owners, so it is given the two
 * hidden fields that `onread` sets on a new socket. False leaves it as it was.
 */
export function decryptIntoSharedBuffer(socket: Socket, onRead: OnRead): boolean {
  const handle = (socket as unknown as HandleOwner)._handle;
  // Deno passes the trial, but its TLS is not Node's.
  if (!canRead || process.versions.deno) return false;
  if (typeof handle?.useUserBuffer !== "function" || socket.readableLength > 0) return false;
  const onread = readOptions(onRead);
  const model = new Socket({ onread } as SocketConstructorOpts);
  const fields = Object.getOwnPropertySymbols(model)
    .map((key) => [key, Reflect.get(model, key)])
    .filter(([key, value]) => key in socket && Object.values(onread).includes(value));
  if (fields.length !== 2) return false;
  Object.assign(socket, Object.fromEntries(fields));
  handle.useUserBuffer(onread.buffer);
  socket.resume();
  return true;
}

/** For INFO. */
export function socketMethods(): { socket_reads: string; socket_writes: string } {
  return { socket_reads: canRead ? "shared" : "stream", socket_writes: canWrite ? "direct" : "stream" };
}
