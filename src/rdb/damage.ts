import { quoteWord } from "../protocol/words.ts";

/** Stored or received data that cannot be read. The message says why; `offset` says where. */
export class DamageError extends Error {
  override name = "DamageError";

  constructor(
    message: string,
    public offset = 0,
  ) {
    super(message);
  }
}

/** Sound data that this server cannot hold. RESTORE gives the reason. */
export class UnsupportedError extends DamageError {}

/** Runs `read`, and adds the file and the offset to the message of any damage that it finds. */
export async function readingFile<T>(path: string, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
    throw new DamageError(`Cannot load ${path}: ${error.message} at offset ${error.offset}`, error.offset);
  }
}

/** Text from a file, made safe to show in a message. */
export const printable = (text: string): string => quoteWord(text.slice(0, 128));
