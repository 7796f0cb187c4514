/*
 * A browser cannot load code in the middle of a command, as `require` can. So the build turns each import that loads on
 * first use into a part, which is fetched beforehand.
 */

export interface Part {
  importModule(): Promise<unknown>;
  module?: unknown;
}

export class MissingPartError extends Error {
  constructor(readonly part: Part) {
    super("This part of merzdb is not available in a browser");
  }
}

const parts: Part[] = [];
/** Those that the first load declared. The rest belong to other parts, whose commands may use them at any time. */
let outerCount: number | undefined;

/** For the build. It gives the function that stands for the import. */
export function declarePart(importModule: () => Promise<unknown>): () => unknown {
  const part: Part = { importModule };
  parts.push(part);
  return () => {
    if (part.module === undefined) throw new MissingPartError(part);
    return part.module;
  };
}

export const hasAllParts = (): boolean => parts.every(({ module }) => module !== undefined);

/** All of them by default. None counts as fetched until those that it needs have come too. */
export async function fetchParts(wanted: readonly Part[] = parts): Promise<void> {
  outerCount ??= parts.length;
  const fetched = new Map<Part, unknown>();
  for (let missing = [...wanted]; missing.length > 0; ) {
    await Promise.all(missing.map(async (part) => fetched.set(part, await part.importModule())));
    missing = parts.slice(outerCount).filter((part) => !fetched.has(part));
  }
  for (const [part, module] of fetched) part.module = module;
}
