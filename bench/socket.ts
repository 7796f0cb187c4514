import { once } from "node:events";
import { writeSync } from "node:fs";
import net from "node:net";
import tls from "node:tls";

export interface Target {
  port: number;
  tls?: tls.ConnectionOptions;
}

const readBuffer = Buffer.allocUnsafe(256 * 1024);

/** A loopback connection that reads into one shared buffer, which the next read overwrites. */
export async function openSocket(
  target: Target,
  onBytes: (bytes: Buffer, length: number) => void,
): Promise<net.Socket> {
  const callback = (length: number): boolean => {
    onBytes(readBuffer, length);
    return true;
  };
  const options = { host: "127.0.0.1", port: target.port, onread: { buffer: readBuffer, callback } };
  const socket = target.tls ? tls.connect({ ...options, ...target.tls }) : net.connect(options);
  await once(socket, target.tls ? "secureConnect" : "connect");
  return socket.setNoDelay(true);
}

/** Writes straight to the descriptor, which costs far less than the stream. Only for a socket with nothing queued. */
export function writerFor(socket: net.Socket): (bytes: Buffer) => void {
  if (socket instanceof tls.TLSSocket) return (bytes) => socket.write(bytes);
  const { fd } = (socket as unknown as { _handle: { fd: number } })._handle;
  return (bytes) => {
    const written = writeSync(fd, bytes);
    if (written < bytes.length) socket.write(bytes.subarray(written));
  };
}
