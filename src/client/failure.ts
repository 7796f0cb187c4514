import { printable, toBytes } from "./text.ts";

/** A fault that the user can put right. Its message is one line that says how. */
export class Failure extends Error {}

/** The message of an error, on one line and safe for a terminal. */
export function describeError(error: unknown): string {
  return printable(toBytes(error instanceof Error ? error.message : String(error)));
}

/** Runs a tool and returns its exit status. A `Failure` is printed as one line; anything else is a bug and is thrown. */
export async function reportFailures(run: () => Promise<number>): Promise<number> {
  try {
    return await run();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    console.error(describeError(error));
    return 1;
  }
}
