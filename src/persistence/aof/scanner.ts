import { crc32 } from "node:zlib";
import type { Block } from "../../memory/block.ts";
import { DamageError } from "../../rdb/damage.ts";
import { InputWindow } from "../../rdb/input-window.ts";
import { parseSeal, SEAL_PREFIX } from "./annotations.ts";

const [HASH, DOLLAR, STAR, ZERO, NINE, CR, LF] = Buffer.from("#$*09\r\n");
const MULTI = Buffer.from("*1\r\n$5\r\nmulti\r\n");
const EXEC = Buffer.from("*1\r\n$4\r\nexec\r\n");
const LOWER_CASE_BIT = 0x20;
const MAX_DIGITS = 10;
/** Redis reads an annotation into a buffer of this size. */
const MAX_ANNOTATION_BYTES = 1024;
const INCOMPLETE = -1;

/** Receives one whole command in RESP. The bytes are valid only during the call. */
export type CommandHandler = (block: Block, start: number, end: number) => void;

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
  private crc = 0;
  private crcOffset: number;
  /** How far the command at the window's position has been checked, so that a long one is scanned only once. */
  private scannedBytes = 0;
  private argumentsLeft = 0;
  /** The number on the line that `readLine` last read. */
  private number = 0;

  constructor(
    private readonly onCommand: CommandHandler,
    startOffset: number,
    private readonly sizeBytes: number,
  ) {
    this.window = new InputWindow(startOffset);
    this.wholeOffset = this.sealedOffset = this.crcOffset = startOffset;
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
    const end = window.block.bytes[start] === HASH ? this.scanAnnotation(start) : this.scanCommand(start);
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
    const { bytes } = this.window.block;
    if (isCommand(bytes, start, end, MULTI)) this.inTransaction = true;
    else if (isCommand(bytes, start, end, EXEC)) this.inTransaction = false;
    try {
      this.onCommand(this.window.block, start, end);
    } catch (error) {
      if (error instanceof DamageError) error.offset = this.window.offset;
      throw error;
    }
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

  private scanAnnotation(start: number): number {
    const { window } = this;
    const { bytes } = window.block;
    let at = start;
    for (; at < window.end && bytes[at] !== LF; at++) {
      if (bytes[at] === 0 || at - start >= MAX_ANNOTATION_BYTES) throw this.unexpected(at);
    }
    if (at === window.end) return INCOMPLETE;
    const line = bytes.toString("latin1", start, at + 1);
    if (line.startsWith(SEAL_PREFIX)) this.checkSeal(line);
    return at + 1;
  }

  private checkSeal(line: string): void {
    const { offset } = this.window;
    const seal = parseSeal(line);
    if (seal?.lengthBytes !== offset - this.sealedOffset || seal.crc !== this.extendCrc(offset)) {
      throw new DamageError("a wrong checksum on the group of writes that starts", this.sealedOffset);
    }
    if (this.inTransaction) throw new DamageError("a transaction without an end", this.wholeOffset);
    this.sealedOffset = this.crcOffset = offset + line.length;
    this.crc = 0;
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
  if (end - start !== command.length) return false;
  for (let index = 0; index < command.length; index++) {
    if ((bytes[start + index] | LOWER_CASE_BIT) !== (command[index] | LOWER_CASE_BIT)) return false;
  }
  return true;
}
