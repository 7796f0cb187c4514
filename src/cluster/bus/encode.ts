// Writes the packets that message.ts lays out.
import { SLOT_SET_BYTES } from "../state/slot-set.ts";
import {
  type Body,
  EXTENSION_HEADER_BYTES,
  ExtensionType,
  GOSSIP_ENTRY_BYTES,
  type GossipEntry,
  HEADER_BYTES,
  type Header,
  type Heartbeat,
  ID_BYTES,
  IP_BYTES,
  isHeartbeat,
  MERZDB_MARK,
  MESSAGE_TYPES,
  MessageFlag,
  SIGNATURE,
  UNUSED_HEADER_BYTES,
  VERSION,
} from "./message.ts";

class Writer {
  readonly packet: Buffer;
  private at = 0;

  constructor(sizeBytes: number) {
    this.packet = Buffer.allocUnsafe(sizeBytes).fill(0);
  }

  u8(value: number): this {
    this.at = this.packet.writeUInt8(value, this.at);
    return this;
  }

  u16(value: number): this {
    this.at = this.packet.writeUInt16BE(value, this.at);
    return this;
  }

  u32(value: number): this {
    this.at = this.packet.writeUInt32BE(value >>> 0, this.at);
    return this;
  }

  u64(value: bigint): this {
    this.at = this.packet.writeBigUInt64BE(BigInt.asUintN(64, value), this.at);
    return this;
  }

  text(text: string, widthBytes: number): this {
    if (text !== "") this.packet.write(text, this.at, widthBytes, "latin1");
    return this.skip(widthBytes);
  }

  bytes(bytes: Buffer): this {
    this.packet.set(bytes, this.at);
    return this.skip(bytes.length);
  }

  skip(sizeBytes: number): this {
    this.at += sizeBytes;
    return this;
  }
}

interface Extension {
  readonly type: ExtensionType;
  readonly text: string;
  readonly textBytes: number;
  readonly seconds?: number;
}

const sizeOf = ({ textBytes, seconds }: Extension): number =>
  EXTENSION_HEADER_BYTES + textBytes + (seconds === undefined ? 0 : 8);

function extensionsOf({ hostname, humanName, forgotten, shardId, secret }: Heartbeat): Extension[] {
  // A name ends with at least one zero.
  const name = (type: ExtensionType, text: string): Extension[] =>
    text ? [{ type, text, textBytes: (text.length + 8) & ~7 }] : [];
  return [
    ...name(ExtensionType.hostname, hostname),
    ...name(ExtensionType.humanName, humanName),
    ...forgotten.map(({ id, seconds }) => ({
      type: ExtensionType.forgottenNode,
      text: id,
      textBytes: ID_BYTES,
      seconds,
    })),
    ...(shardId ? [{ type: ExtensionType.shardId, text: shardId, textBytes: ID_BYTES }] : []),
    ...(secret ? [{ type: ExtensionType.secret, text: secret, textBytes: ID_BYTES }] : []),
  ];
}

function begin(header: Header, body: Body, isTls: boolean, bodyBytes: number, extensionCount = 0): Writer {
  const { ip, tcpPort, tlsPort, busPort } = header.address;
  const writer = new Writer(HEADER_BYTES + bodyBytes);
  writer.u32(SIGNATURE).u32(writer.packet.length).u16(VERSION);
  writer.u16(isTls ? tlsPort : tcpPort).u16(MESSAGE_TYPES.indexOf(body.type));
  writer.u16(isHeartbeat(body) ? body.gossip.length : 0);
  writer.u64(header.currentEpoch).u64(header.configEpoch).u64(BigInt(header.replicationOffset));
  writer.text(header.senderId, ID_BYTES).bytes(header.slots.bits);
  writer.text(header.primaryId ?? "", ID_BYTES).text(ip, IP_BYTES);
  writer
    .u16(extensionCount)
    .skip(UNUSED_HEADER_BYTES)
    .u16(header.isMerzdb ? MERZDB_MARK : 0);
  writer.u16(isTls ? tcpPort : tlsPort).u16(busPort);
  writer.u16(header.nodeFlags).u8(header.isClusterUp ? 0 : 1);
  return writer.u8(header.messageFlags | (isHeartbeat(body) ? MessageFlag.extensions : 0)).skip(2);
}

function writeGossipEntry(writer: Writer, entry: GossipEntry, isTls: boolean): void {
  const { ip, tcpPort, tlsPort, busPort } = entry.address;
  writer.text(entry.id, ID_BYTES).u32(entry.pingSentSeconds).u32(entry.pongReceivedSeconds).text(ip, IP_BYTES);
  writer.u16(isTls ? tlsPort : tcpPort).u16(busPort);
  writer.u16(entry.flags).u16(isTls ? tcpPort : tlsPort);
  writer.skip(2);
}

function encodeHeartbeat(header: Header, body: Heartbeat, isTls: boolean): Buffer {
  const extensions = extensionsOf(body);
  const bodyBytes = extensions.reduce((sum, each) => sum + sizeOf(each), body.gossip.length * GOSSIP_ENTRY_BYTES);
  const writer = begin(header, body, isTls, bodyBytes, extensions.length);
  for (const entry of body.gossip) writeGossipEntry(writer, entry, isTls);
  for (const extension of extensions) {
    writer.u32(sizeOf(extension)).u16(extension.type).skip(2).text(extension.text, extension.textBytes);
    if (extension.seconds !== undefined) writer.u64(BigInt(extension.seconds));
  }
  return writer.packet;
}

export function encode(header: Header, body: Body, isTls: boolean): Buffer {
  if (isHeartbeat(body)) return encodeHeartbeat(header, body, isTls);
  const writer = (bodyBytes: number): Writer => begin(header, body, isTls, bodyBytes);
  switch (body.type) {
    case "fail":
      return writer(ID_BYTES).text(body.id, ID_BYTES).packet;
    case "update":
      return writer(8 + ID_BYTES + SLOT_SET_BYTES)
        .u64(body.configEpoch)
        .text(body.id, ID_BYTES)
        .bytes(body.slots.bits).packet;
    case "publish":
    case "publishshard": {
      const { channel, message } = body;
      const lengths = writer(8 + channel.length + message.length)
        .u32(channel.length)
        .u32(message.length);
      return lengths.bytes(channel).bytes(message).packet;
    }
    default:
      return writer(0).packet;
  }
}
