import { intern } from "../runtime/values.ts";

const MAX_ENTRIES = 256;
const MAX_KEY_LENGTH = 256;

/** Remembers what `compile` made of recent short strings. */
export function memoize<T>(compile: (source: string) => T): (source: string) => T {
  const compiled = new Map<string, T>();
  return (source) => {
    if (source.length > MAX_KEY_LENGTH) return compile(source);
    let result = compiled.get(source);
    if (result === undefined) {
      if (compiled.size >= MAX_ENTRIES) compiled.clear();
      // A substring would keep the whole of its parent alive.
      const copy = intern(source);
      result = compile(copy);
      compiled.set(copy, result);
    }
    return result;
  };
}
