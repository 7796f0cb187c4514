import { chargeString } from "../runtime/budget.ts";

const BLOCK_BYTES = 16 * 1024;

/** Builds a string from many pieces, within the byte budget. V8 keeps 32 bytes for each piece until they are joined. */
export class TextBuilder {
  private blocks = "";
  private block = "";

  /** Outside a run there is no budget, so `settle` is then `flatten`. */
  constructor(private readonly settle = chargeString) {}

  get length(): number {
    return this.blocks.length + this.block.length;
  }

  add(piece: string): void {
    this.block += piece;
    if (this.block.length < BLOCK_BYTES) return;
    this.blocks += this.settle(this.block);
    this.block = "";
  }

  finish(): string {
    return this.settle(this.blocks + this.block);
  }
}

/** Replaces each byte that the global `pattern` matches. Unlike `replace`, it never holds all the matches at once. */
export function replaceBytes(text: string, pattern: RegExp, replace: (byte: string) => string): string {
  pattern.lastIndex = 0;
  if (!pattern.test(text)) return text;
  const out = new TextBuilder();
  let copied = 0;
  do {
    const at = pattern.lastIndex - 1;
    out.add(text.slice(copied, at) + replace(text[at]));
    copied = at + 1;
  } while (pattern.test(text));
  out.add(text.slice(copied));
  return out.finish();
}
