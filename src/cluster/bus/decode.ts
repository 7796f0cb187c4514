// Reads the packets that message.ts lays out. A packet is checked whole before any of it is acted on.
import { isAddress, isHostname, isNodeId, isNodeName, type NodeAddress } from "../state/node.ts";
import { SLOT_SET_BYTES, SlotSet } from "../state/slot-set.ts";
import {
  type Body,
  EXTENSION_HEADER_BYTES,
  ExtensionType,
  type GossipEntry,
  HEADER_BYTES,
  type Heartbeat,
  ID_BYTES,
  IP_BYTES,
  MERZDB_MARK,
  MESSAGE_TYPES,
  type Message,
  MessageFlag,
  type MessageType,
  SIGNATURE,
  UNUSED_HEADER_BYTES,
  VERSION,
} from "./message.ts";

export class MalformedPacket extends Error {}

function ensure(condition: boolean, complaint: string): asserts condition {
  if (!condition) throw new MalformedPacket(complaint);
}

class Reader {
  private at = 0;

  constructor(private readonly packet: Buffer) {}

  get restBytes(): number {
    return this.packet.length - this.at;
  }

  /** Passes over bytes, and tells where they start. */
  take(sizeBytes: number): number {
    ensure(sizeBytes <= this.restBytes, "it is shorter than its contents");
    this.at += sizeBytes;
    return this.at - sizeBytes;
  }

  u8(): number {
    return this.packet[this.take(1)];
  }

  u16(): number {
    return this.packet.readUInt16BE(this.take(2));
  }

  u32(): number {
    return this.packet.readUInt32BE(this.take(4));
  }

  u64(): bigint {
    return this.packet.readBigUInt64BE(this.take(8));
  }

  bytes(sizeBytes: number): Buffer {
    return this.packet.subarray(this.take(sizeBytes), this.at);
  }

  text(widthBytes: number, isValid: (text: string) => boolean, what: string): string {
    const start = this.take(widthBytes);
    let end = start;
    while (end < this.at && this.packet[end] !== 0) end++;
    const text = this.packet.toString("latin1", start, end);
    if (!isValid(text)) throw new MalformedPacket(`it has a bad ${what}`);
    return text;
  }

  id(): string {
    return this.text(ID_BYTES, isNodeId, "identifier");
  }

  ip(): string {
    return this.text(IP_BYTES, isAddress, "address");
  }

  slots(): SlotSet {
    return new SlotSet(this.bytes(SLOT_SET_BYTES));
  }
}

function addressOf(ip: string, port: number, otherPort: number, busPort: number, isTls: boolean): NodeAddress {
  return { ip, tcpPort: isTls ? otherPort : port, tlsPort: isTls ? port : otherPort, busPort };
}

function readGossipEntry(reader: Reader, isTls: boolean): GossipEntry {
  const id = reader.id();
  const pingSentSeconds = reader.u32();
  const pongReceivedSeconds = reader.u32();
  const ip = reader.ip();
  const port = reader.u16();
  const busPort = reader.u16();
  const flags = reader.u16();
  const address = addressOf(ip, port, reader.u16(), busPort, isTls);
  reader.take(2);
  return { id, address, flags, pingSentSeconds, pongReceivedSeconds };
}

function readExtensions(reader: Reader, count: number): Omit<Heartbeat, "type" | "gossip"> {
  let [hostname, humanName] = ["", ""];
  let shardId: string | undefined;
  let secret: string | undefined;
  const forgotten = [];
  for (let index = 0; index < count; index++) {
    const dataBytes = reader.u32() - EXTENSION_HEADER_BYTES;
    const type = reader.u16();
    reader.take(2);
    ensure(dataBytes >= 0 && dataBytes % 8 === 0, "an extension is not aligned");
    const data = new Reader(reader.bytes(dataBytes));
    if (type === ExtensionType.hostname) hostname = data.text(dataBytes, isHostname, "host name");
    else if (type === ExtensionType.humanName) humanName = data.text(dataBytes, isNodeName, "node name");
    else if (type === ExtensionType.shardId) shardId = data.id();
    else if (type === ExtensionType.secret && dataBytes === ID_BYTES) secret = data.id();
    else if (type === ExtensionType.forgottenNode) forgotten.push({ id: data.id(), seconds: Number(data.u64()) });
  }
  return { hostname, humanName, shardId, secret, forgotten };
}

function readOtherBody(reader: Reader, type: Exclude<MessageType, Heartbeat["type"]> | undefined): Body | undefined {
  switch (type) {
    case "fail":
      return { type, id: reader.id() };
    case "update":
      return { type, configEpoch: reader.u64(), id: reader.id(), slots: reader.slots() };
    case "publish":
    case "publishshard": {
      const [channelBytes, messageBytes] = [reader.u32(), reader.u32()];
      return { type, channel: reader.bytes(channelBytes), message: reader.bytes(messageBytes) };
    }
    case "module":
    case undefined:
      reader.take(reader.restBytes);
      return type && { type };
    default:
      return { type };
  }
}

/** `packet` is one whole frame, and the message views it. Throws `MalformedPacket`. */
export function decode(packet: Buffer, isTls: boolean): Message {
  const reader = new Reader(packet);
  reader.take(8);
  ensure(reader.u16() === VERSION, "it is of another protocol version");
  const port = reader.u16();
  const type: MessageType | undefined = MESSAGE_TYPES[reader.u16()];
  const gossipCount = reader.u16();
  const [currentEpoch, configEpoch, offset] = [reader.u64(), reader.u64(), reader.u64()];
  const senderId = reader.id();
  const slots = reader.slots();
  const primaryId =
    reader.text(ID_BYTES, (id) => id === "" || (isNodeId(id) && id !== senderId), "primary") || undefined;
  const ip = reader.ip();
  const extensionCount = reader.u16();
  reader.take(UNUSED_HEADER_BYTES);
  const isMerzdb = reader.u16() === MERZDB_MARK;
  const address = addressOf(ip, port, reader.u16(), reader.u16(), isTls);
  const [nodeFlags, state, messageFlags] = [reader.u16(), reader.u8(), reader.u8()];
  reader.take(2);

  let body: Body | undefined;
  if (type === "ping" || type === "pong" || type === "meet") {
    const gossip: GossipEntry[] = [];
    while (gossip.length < gossipCount) gossip.push(readGossipEntry(reader, isTls));
    body = { type, gossip, ...readExtensions(reader, messageFlags & MessageFlag.extensions ? extensionCount : 0) };
  } else body = readOtherBody(reader, type);
  ensure(reader.restBytes === 0, "it is longer than its contents");

  const header = {
    senderId,
    address,
    nodeFlags,
    primaryId,
    currentEpoch,
    configEpoch,
    replicationOffset: Number(BigInt.asIntN(64, offset)),
    slots,
    isMerzdb,
    isClusterUp: state === 0,
    messageFlags,
  };
  return { header, body };
}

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
