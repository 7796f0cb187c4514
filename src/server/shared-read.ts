/*
 * Reading every socket into one buffer saves an allocation and a stream event for each read. Node
 * offers that (`onread`) only to sockets that it is given a handle for, so an accepted socket's
 * handle is wrapped again. `_handle` is not public API, and this is the only file that touches it.
 */
import { Socket, type SocketConstructorOpts } from "node:net";
import { allocateBlock, type Block } from "../memory/block.ts";

const READ_BYTES = 128 * 1024;

interface HandleOwner {
  _handle: { fd: number } | null;
}

let sharedBlock: Block | undefined;

export interface SharedReadSocket {
  readonly socket: Socket;
  /** For direct writes. It is -1 on Windows, where sockets have no descriptor. */
  readonly fd: number;
}

/** `accepted` must come from a server with `pauseOnConnect`. The bytes are valid only during `onRead`. */
export function readIntoSharedBuffer(
  accepted: Socket,
  onRead: (block: Block, length: number) => void,
): SharedReadSocket {
  sharedBlock ??= allocateBlock(READ_BYTES);
  const block = sharedBlock;
  const owner = accepted as unknown as HandleOwner;
  const handle = owner._handle;
  owner._handle = null;
  accepted.destroy();
  const callback = (length: number): boolean => {
    onRead(block, length);
    return true;
  };
  const options = { handle, allowHalfOpen: true, onread: { buffer: block.bytes, callback } };
  return { socket: new Socket(options as SocketConstructorOpts), fd: handle?.fd ?? -1 };
}
