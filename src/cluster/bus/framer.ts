import { ensure } from "./decode.ts";
import { HEADER_BYTES, SIGNATURE } from "./message.ts";

/** The signature and the length. */
const PREFIX_BYTES = 8;
/** Room for a channel and a message of 512 MiB each. */
const MAX_PACKET_BYTES = 2 ** 30 + 2 * HEADER_BYTES;

/** Cuts a stream into packets. It holds only bytes that have arrived, whatever length they promise. */
export class Framer {
  private parts: Buffer[] = [];
  private heldBytes = 0;
  private neededBytes = PREFIX_BYTES;

  /** A packet may view `chunk`. Throws `MalformedPacket`. */
  *split(chunk: Buffer): Generator<Buffer> {
    let rest = chunk;
    if (this.heldBytes > 0) {
      if (this.heldBytes + chunk.length < this.neededBytes) return this.hold(chunk);
      rest = Buffer.concat([...this.parts, chunk]);
      this.parts = [];
      this.heldBytes = 0;
    }
    while (rest.length > 0) {
      this.neededBytes = rest.length < PREFIX_BYTES ? PREFIX_BYTES : lengthOf(rest);
      if (rest.length < this.neededBytes) return this.hold(rest);
      yield rest.subarray(0, this.neededBytes);
      rest = rest.subarray(this.neededBytes);
    }
  }

  private hold(bytes: Buffer): void {
    this.parts.push(Buffer.from(bytes));
    this.heldBytes += bytes.length;
  }
}

function lengthOf(prefix: Buffer): number {
  const length = prefix.readUInt32BE(4);
  ensure(prefix.readUInt32BE(0) === SIGNATURE, "it does not start as a bus packet does");
  ensure(length >= HEADER_BYTES && length <= MAX_PACKET_BYTES, "its length is impossible");
  return length;
}
