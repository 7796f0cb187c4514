import { crc32 } from "node:zlib";
import type { Block } from "../../memory/block.ts";
import { DamageError } from "../../rdb/damage.ts";
import { InputWindow } from "../../rdb/input-window.ts";
import { ANNOTATION_HEAD, checksumOf, parseSeal, SEAL_PREFIX } from "./annotations.ts";

const [HASH, DOLLAR, STAR, ZERO, NINE, CR, LF] = Buffer.from("#$*09\r\n");
const MULTI = Buffer.from("*1\r\n$5\r\nmulti\r\n");
const EXEC = Buffer.from("*1\r\n$4\r\nexec\r\n");
const PING = Buffer.from(ANNOTATION_HEAD);
const LOWER_CASE_BIT = 0x20;
const MAX_DIGITS = 10;
/** Redis reads an annotation into a buffer of this size. */
const MAX_ANNOTATION_BYTES = 1024;
const INCOMPLETE = -1;

/** Receives the contents of a file. `offset` is that of the command, or of the transaction that it is in. */
export interface AofListener {
  /** One whole command in RESP, other than MULTI and EXEC. The bytes are valid only during the call. */
  command(block: Block, start: number, end: number, offset: number): void;
  /** Any but a seal, with its line end. */
  annotation(line: string, offset: number): void;
  beginTransaction?(): void;
  endTransaction?(offset: number): void;
}

/** The input stops being an AOF here. Whether that is damage or a torn end depends on what follows. */
export class FramingError extends DamageError {}

/** Splits one file of the AOF into commands as its chunks arrive, and checks the seals among them. */
export class AofScanner {
  /** The offset just past the last whole command or transaction. */
  wholeOffset: number;
  /** The offset just past the last seal. */
  sealedOffset: number;
  /** The CRC of the bytes from `sealedOffset` to `wholeOffset`. Current after each `push`. */
  unsealedCrc = 0;
  private readonly window: InputWindow;
  private inTransaction = false;
  /** The offset just past the last seal that was a bare line. */
  private bareSealOffset: number;
  private crc = 0;
  private crcOffset: number;
  /** How far the command at the window's position has been checked, so that a long one is scanned only once. */
  private scannedBytes = 0;
  private argumentsLeft = 0;
  /** The number on the line that `readLine` last read. */
  private number = 0;

  constructor(
    private readonly listener: AofListener,
    startOffset: number,
    private readonly sizeBytes: number,
  ) {
    this.window = new InputWindow(startOffset);
    this.wholeOffset = this.sealedOffset = this.bareSealOffset = this.crcOffset = startOffset;
  }

  /** False once a command is known to run past the end of the file, so that the rest need not be held. */
  push(chunk: Uint8Array): boolean {
    const { window } = this;
    window.append(chunk);
    try {
      while (window.position < window.end && this.scanItem());
    } finally {
      if (this.wholeOffset >= this.crcOffset) this.unsealedCrc = this.extendCrc(this.wholeOffset);
      this.extendCrc(window.offset);
    }
    return window.offset + this.scannedBytes <= this.sizeBytes;
  }

  private scanItem(): boolean {
    const { window } = this;
    const start = window.position;
    const end = window.block.bytes[start] === HASH ? this.scanComment(start) : this.scanCommand(start);
    if (end === INCOMPLETE) return false;
    window.position = end;
    if (!this.inTransaction) this.wholeOffset = window.offset;
    return true;
  }

  private scanCommand(start: number): number {
    const { bytes } = this.window.block;
    let at = start + this.scannedBytes;
    if (this.scannedBytes === 0) {
      at = this.readLine(start, STAR);
      if (at === INCOMPLETE) return INCOMPLETE;
      if (this.number === 0) throw this.unexpected(start);
      this.argumentsLeft = this.number;
    }
    for (;;) {
      this.scannedBytes = at - start;
      if (at > this.window.end) return INCOMPLETE;
      if (bytes[at - 2] !== CR) throw this.unexpected(at - 2);
      if (bytes[at - 1] !== LF) throw this.unexpected(at - 1);
      if (this.argumentsLeft === 0) break;
      const valueStart = this.readLine(at, DOLLAR);
      if (valueStart === INCOMPLETE) return INCOMPLETE;
      at = valueStart + this.number + 2;
      this.argumentsLeft--;
    }
    this.scannedBytes = 0;
    this.deliver(start, at);
    return at;
  }

  private deliver(start: number, end: number): void {
    const { listener, wholeOffset } = this;
    const { block } = this.window;
    const { bytes } = block;
    if (isCommand(bytes, start, end, MULTI)) {
      this.inTransaction = true;
      listener.beginTransaction?.();
    } else if (isCommand(bytes, start, end, EXEC)) {
      this.inTransaction = false;
      listener.endTransaction?.(wholeOffset);
    } else if (end - start <= MAX_ANNOTATION_BYTES && startsWith(bytes, start, PING)) {
      this.annotate(bytes.toString("latin1", bytes.indexOf(LF, start + PING.length) + 1, end), end - start);
    } else listener.command(block, start, end, wholeOffset);
  }

  /** Reads `<marker><digits>\r\n` into `number`, and returns where it ends. */
  private readLine(start: number, marker: number): number {
    const { bytes } = this.window.block;
    const { end } = this.window;
    if (start === end) return INCOMPLETE;
    if (bytes[start] !== marker) throw this.unexpected(start);
    let at = start + 1;
    let number = 0;
    for (; at < end && bytes[at] >= ZERO && bytes[at] <= NINE; at++) {
      if (at - start > MAX_DIGITS) throw this.unexpected(at);
      number = number * 10 + (bytes[at] - ZERO);
    }
    if (at === end) return INCOMPLETE;
    if (at === start + 1 || bytes[at] !== CR) throw this.unexpected(at);
    if (at + 1 === end) return INCOMPLETE;
    if (bytes[at + 1] !== LF) throw this.unexpected(at + 1);
    this.number = number;
    return at + 2;
  }

  private scanComment(start: number): number {
    const { window } = this;
    const { bytes } = window.block;
    let at = start;
    for (; at < window.end && bytes[at] !== LF; at++) {
      if (bytes[at] === 0 || at - start >= MAX_ANNOTATION_BYTES) throw this.unexpected(at);
    }
    if (at === window.end) return INCOMPLETE;
    this.annotate(bytes.toString("latin1", start, at + 1), at + 1 - start);
    return at + 1;
  }

  /** `itemBytes` includes the PING around the line, if there is one. */
  private annotate(line: string, itemBytes: number): void {
    if (!line.startsWith(SEAL_PREFIX)) return this.listener.annotation(line, this.wholeOffset);
    const isBare = itemBytes === line.length;
    if (!this.isSealRight(line, isBare)) {
      throw new DamageError("a group of writes that was changed, moved or repeated, which starts", this.sealedOffset);
    }
    if (this.inTransaction) throw new DamageError("a transaction without an end", this.wholeOffset);
    this.sealedOffset = this.crcOffset = this.window.offset + itemBytes;
    if (isBare) this.bareSealOffset = this.sealedOffset;
    this.crc = 0;
  }

  private isSealRight(line: string, isBare: boolean): boolean {
    const { sealedOffset, bareSealOffset } = this;
    const { offset } = this.window;
    const seal = parseSeal(line);
    // 0.1.0 has been run on a newer file, and has sealed all its groups as one.
    if (isBare && bareSealOffset < sealedOffset) return seal?.lengthBytes === offset - bareSealOffset;
    const checksum = checksumOf(this.extendCrc(offset), isBare ? 0 : sealedOffset);
    return seal?.lengthBytes === offset - sealedOffset && seal.checksum === checksum;
  }

  private extendCrc(toOffset: number): number {
    if (toOffset > this.crcOffset) this.crc = crc32(this.window.slice(this.crcOffset, toOffset), this.crc);
    this.crcOffset = toOffset;
    return this.crc;
  }

  private unexpected(position: number): FramingError {
    const { window } = this;
    const byte = window.block.bytes[position].toString(16).padStart(2, "0");
    return new FramingError(`an unexpected byte 0x${byte}`, window.offset + position - window.position);
  }
}

function isCommand(bytes: Uint8Array, start: number, end: number, command: Uint8Array): boolean {
  return end - start === command.length && startsWith(bytes, start, command);
}

function startsWith(bytes: Uint8Array, start: number, prefix: Uint8Array): boolean {
  for (let index = 0; index < prefix.length; index++) {
    if ((bytes[start + index] | LOWER_CASE_BIT) !== (prefix[index] | LOWER_CASE_BIT)) return false;
  }
  return true;
}
