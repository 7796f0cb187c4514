/** A string, a hash's value or a member. Numbers are stored as their text. */
export type Scalar = string | number | bigint | Uint8Array;

export type Fields = Readonly<Record<string, Scalar>>;

/** A value under the name of its type. `$ttl` is in seconds. */
export type TypedValue = { readonly $ttl?: number } & (
  | { readonly $string: Scalar }
  | { readonly $hash: Fields }
  | { readonly $list: readonly Scalar[] }
  | { readonly $set: readonly Scalar[] }
  | { readonly $zset: Readonly<Record<string, number>> }
  | { readonly $stream: readonly Fields[] | Readonly<Record<string, Fields>> }
  | { readonly $json: unknown }
  | {
      readonly $vectorset: Readonly<
        Record<string, { readonly vector: readonly number[]; readonly attributes?: string }>
      >;
    }
  | { readonly $timeseries: Readonly<Record<number, number>> }
  | { readonly $dump: string }
);

/**
 * Keys and their values, as `open` and `reset` take them and `dump` gives them.
 *
 * @example
 * const data: Data = {
 *   visits: 3, // a string
 *   "user:1": { name: "Ada" }, // a hash
 *   queue: ["a", "b"], // a list
 *   tags: new Set(["new"]), // a set
 *   scores: { $zset: { ada: 10 } },
 *   "session:1": { $string: "ada", $ttl: 3600 },
 * };
 */
export type Data = Readonly<Record<string, Scalar | Fields | readonly Scalar[] | ReadonlySet<Scalar> | TypedValue>>;

/**
 * @example
 * await db.dump({ match: "session:*", times: true });
 */
export interface DumpOptions {
  /** A pattern for the keys, as KEYS takes it. */
  readonly match?: string;
  /** The database's number. 0 by default. */
  readonly db?: number;
  /** Adds what depends on the clock: TTLs, to the nearest second, and the IDs of stream entries. */
  readonly times?: boolean;
}
