const code = (char: string): number => char.charCodeAt(0);
const [BULK, VERBATIM, ARRAY, SET, MAP, INTEGER, NULL, ERROR, BLOB_ERROR] = [..."$=*~%:_-!"].map(code);
const [NEWLINE, MINUS, ZERO] = [..."\n-0"].map(code);
const CRLF_BYTES = 2;
const BETWEEN_LINES = 0;

/** Finds where replies end without building them. The stream may be split at any byte. */
export class Skimmer {
  /** Values still to come: add one for each request sent. An aggregate's header adds its members. */
  awaited = 0;
  /** Nulls and zeros seen, at any depth: the marks of a missing key. */
  misses = 0;
  private skipBytes = 0;
  private type = BETWEEN_LINES;
  private number = 0;
  private isNegative = false;

  get isDone(): boolean {
    return this.awaited === 0 && this.skipBytes === 0;
  }

  /** Throws at an error reply, even one inside an array. */
  skim(bytes: Buffer, length: number): void {
    let { type, number, isNegative, awaited } = this;
    let at = this.skipBytes;
    while (at < length) {
      const byte = bytes[at++];
      if (type === BETWEEN_LINES) {
        if (byte === ERROR || byte === BLOB_ERROR) throw errorReply(bytes.subarray(at, length));
        type = byte;
        number = 0;
        isNegative = false;
      } else if (byte >= ZERO) number = (number * 10 + byte - ZERO) | 0;
      else if (byte === MINUS) isNegative = true;
      else if (byte === NEWLINE) {
        awaited--;
        if (type === BULK || type === VERBATIM) {
          if (isNegative) this.misses++;
          else at += number + CRLF_BYTES;
        } else if (type === ARRAY || type === SET || type === MAP) {
          if (isNegative) this.misses++;
          else awaited += type === MAP ? number * 2 : number;
        } else if (type === NULL || (type === INTEGER && number === 0)) this.misses++;
        type = BETWEEN_LINES;
      }
    }
    this.skipBytes = at - length;
    this.type = type;
    this.number = number;
    this.isNegative = isNegative;
    this.awaited = awaited;
  }
}

const errorReply = (bytes: Buffer): Error => new Error(`Error reply: ${bytes.toString("latin1").split("\r\n")[0]}`);
