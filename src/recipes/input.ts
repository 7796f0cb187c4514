import { inspect } from "node:util";

/** Fifty years. Microsecond deadlines this far ahead are still exact in Lua's doubles. */
const MAX_DURATION_MS = 50 * 365 * 86_400_000;

export function integer(name: string, value: number, min: number, max: number = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new RangeError(`${name} must be an integer from ${min} to ${max}, not ${inspect(value)}`);
}

export function duration(name: string, valueMs: number, minMs: number): number {
  return integer(name, valueMs, minMs, MAX_DURATION_MS);
}

export function fraction(name: string, value: number): number {
  if (typeof value === "number" && value >= 0 && value < 1) return value;
  throw new RangeError(`${name} must be at least 0 and below 1, not ${inspect(value)}`);
}

export function text(name: string, value: string): string {
  if (typeof value === "string" && value !== "") return value;
  throw new TypeError(`${name} must be a non-empty string, not ${inspect(value)}`);
}

export function json(name: string, value: unknown): string {
  const encoded = JSON.stringify(value);
  if (encoded === undefined) throw new TypeError(`${name} must have a JSON form, and ${inspect(value)} has none`);
  return encoded;
}

type NoJson = undefined | symbol | ((...args: never[]) => unknown);

/** What a value is after it has been stored as JSON and read back. A `Date` is then a string. */
export type Stored<T> = unknown extends T
  ? T
  : T extends { toJSON(): infer Form }
    ? Stored<Form>
    : T extends string | number | boolean | null | undefined
      ? T
      : T extends NoJson | bigint
        ? undefined
        : T extends ReadonlyMap<unknown, unknown> | ReadonlySet<unknown> | RegExp
          ? Record<string, never>
          : T extends readonly unknown[]
            ? { [Index in keyof T]: StoredItem<T[Index]> }
            : {
                [Key in keyof T as [T[Key]] extends [NoJson] ? (unknown extends T[Key] ? Key : never) : Key]: Stored<
                  T[Key]
                >;
              };

type StoredItem<T> = unknown extends T ? T : T extends NoJson ? null : Stored<T>;
