// An RDB file:
//
//   "REDIS0010"  record*  END  CRC-64 of everything before it (from version 5; zero when it was not computed)
//
//   record = opcode and its operands  |  value type, key, value
//
// A deadline, an idle time and a frequency are records of their own that apply to the next key.

/** What Redis 7.0 reads and writes. */
export const PORTABLE_VERSION = 10;
/** Redis 7.4 added deadlines on hash fields. */
export const FIELD_DEADLINES_VERSION = 12;
/** Redis 8.6 added a stream's idempotent producers, and modules' notes on keys. */
const PRODUCERS_VERSION = 13;
/** Redis 8.8 added arrays, and pending entries that no consumer has. */
export const ARRAYS_VERSION = 14;
/** Redis 8.10 added hashes that share their fields' names. It is the newest that can be read. */
const TEMPLATES_VERSION = 15;
export const FIRST_CHECKSUM_VERSION = 5;
/** Valkey 9 numbers its versions from 80, and gives the types after 21 its own meanings. */
export const VALKEY_VERSION = 80;

export const HEADER_BYTES = 9;

export const isReadableVersion = (version: number): boolean =>
  (version >= 1 && version <= TEMPLATES_VERSION) || version === VALKEY_VERSION;

export const Opcode = {
  hashTemplate: 242,
  /** In Valkey, an unfinished import of slots. */
  keyMetadata: 243,
  slotInfo: 244,
  library: 245,
  candidateLibrary: 246,
  moduleAux: 247,
  idle: 248,
  frequency: 249,
  aux: 250,
  databaseSize: 251,
  deadlineMs: 252,
  deadlineSeconds: 253,
  database: 254,
  end: 255,
} as const;

/** "Candidate" types were written only by release candidates of Redis. */
export const RdbType = {
  string: 0,
  list: 1,
  set: 2,
  zsetText: 3,
  hash: 4,
  zset: 5,
  module: 7,
  hashZipmap: 9,
  listZiplist: 10,
  setIntset: 11,
  zsetZiplist: 12,
  hashZiplist: 13,
  listZiplists: 14,
  stream1: 15,
  hashListpack: 16,
  zsetListpack: 17,
  listListpacks: 18,
  stream2: 19,
  setListpack: 20,
  stream3: 21,
  candidateTimedHash: 22,
  candidateTimedHashListpack: 23,
  timedHash: 24,
  timedHashListpack: 25,
  stream4: 26,
  stream5: 27,
  array: 28,
  templateListpack: 29,
  templateListpackById: 30,
  templateHash: 31,
  templateHashById: 32,
} as const;

const NEWER_TYPES: Readonly<Record<number, number>> = {
  [RdbType.timedHash]: FIELD_DEADLINES_VERSION,
  [RdbType.stream4]: PRODUCERS_VERSION,
  [RdbType.stream5]: ARRAYS_VERSION,
  [RdbType.array]: ARRAYS_VERSION,
};

/** The oldest version that has a type that merzdb writes. */
export const versionOfType = (rdbType: number): number =>
  rdbType >= VALKEY_FORMS ? VALKEY_VERSION : (NEWER_TYPES[rdbType] ?? PORTABLE_VERSION);

const FIRST_VALKEY_TYPE = 22;
const VALKEY_FORMS = 256;
export const VALKEY_TIMED_HASH = VALKEY_FORMS + 22;

/** Gives Valkey's own types numbers apart from Redis's. */
export const formOfType = (rdbType: number, version: number): number =>
  version >= VALKEY_VERSION && rdbType >= FIRST_VALKEY_TYPE ? VALKEY_FORMS + rdbType : rdbType;

// The first byte of a length or a string:
//
//   00LLLLLL              a 6-bit length
//   01LLLLLL LLLLLLLL     a 14-bit length
//   0x80, 0x81            a 32-bit or 64-bit length follows, big-endian
//   0xC0, 0xC1, 0xC2      the string is the decimal form of an 8, 16 or 32-bit integer, little-endian
//   0xC3                  compressed length, plain length, LZF data
export const Prefix = {
  length14: 0x40,
  length32: 0x80,
  length64: 0x81,
  int8: 0xc0,
  int16: 0xc1,
  int32: 0xc2,
  lzf: 0xc3,
} as const;

/** Precedes a value with what its form has no field for, such as the active times of a stream's consumers. */
export const VALUE_NOTE_AUX = "merzdb-active-times";

/** Starts the name of an auxiliary field that holds a piece of a cache. The name of its state follows. */
export const CACHE_AUX = "merzdb-cache:";
