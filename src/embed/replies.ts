// The shape of each command's reply in RESP2. A command whose shape depends on its options is left out, and is `unknown`.

/** `Text` is string for `call`, and Buffer for `callBuffer`. */
type Replies<Text> = Record<
  | "append"
  | "bf.add"
  | "bf.card"
  | "bf.exists"
  | "bitcount"
  | "bitop"
  | "bitpos"
  | "copy"
  | "dbsize"
  | "decr"
  | "decrby"
  | "del"
  | "delex"
  | "exists"
  | "expire"
  | "expireat"
  | "expiretime"
  | "geoadd"
  | "geosearchstore"
  | "getbit"
  | "hdel"
  | "hexists"
  | "hincrby"
  | "hlen"
  | "hset"
  | "hsetex"
  | "hsetnx"
  | "hstrlen"
  | "incr"
  | "incrby"
  | "json.clear"
  | "json.del"
  | "json.forget"
  | "lastsave"
  | "linsert"
  | "llen"
  | "lpush"
  | "lpushx"
  | "lrem"
  | "move"
  | "msetex"
  | "msetnx"
  | "persist"
  | "pexpire"
  | "pexpireat"
  | "pexpiretime"
  | "pfadd"
  | "pfcount"
  | "pttl"
  | "publish"
  | "renamenx"
  | "rpush"
  | "rpushx"
  | "sadd"
  | "scard"
  | "sdiffstore"
  | "setbit"
  | "setnx"
  | "setrange"
  | "sintercard"
  | "sinterstore"
  | "sismember"
  | "smove"
  | "spublish"
  | "srem"
  | "strlen"
  | "sunionstore"
  | "touch"
  | "ttl"
  | "unlink"
  | "vadd"
  | "vcard"
  | "vdim"
  | "vismember"
  | "vrem"
  | "vsetattr"
  | "wait"
  | "xack"
  | "xdel"
  | "xlen"
  | "xtrim"
  | "zcard"
  | "zcount"
  | "zdiffstore"
  | "zintercard"
  | "zinterstore"
  | "zlexcount"
  | "zrangestore"
  | "zrem"
  | "zremrangebylex"
  | "zremrangebyrank"
  | "zremrangebyscore"
  | "zunionstore",
  number
> &
  Record<
    | "auth"
    | "bf.reserve"
    | "bgrewriteaof"
    | "bgsave"
    | "discard"
    | "echo"
    | "flushall"
    | "flushdb"
    | "ft.create"
    | "ft.dropindex"
    | "getrange"
    | "hincrbyfloat"
    | "hmset"
    | "incrbyfloat"
    | "info"
    | "json.mset"
    | "lset"
    | "ltrim"
    | "mset"
    | "multi"
    | "pfmerge"
    | "ping"
    | "psetex"
    | "rename"
    | "reset"
    | "restore"
    | "save"
    | "select"
    | "setex"
    | "substr"
    | "swapdb"
    | "type"
    | "unwatch"
    | "watch"
    | "xsetid"
    | "zincrby",
    Text
  > &
  Record<
    | "blmove"
    | "brpoplpush"
    | "digest"
    | "dump"
    | "geodist"
    | "get"
    | "getdel"
    | "getex"
    | "getset"
    | "hget"
    | "json.get"
    | "json.merge"
    | "json.set"
    | "lindex"
    | "lmove"
    | "randomkey"
    | "rpoplpush"
    | "set"
    | "vgetattr"
    | "xadd"
    | "zscore",
    Text | null
  > &
  Record<
    | "hgetall"
    | "hkeys"
    | "hvals"
    | "keys"
    | "lrange"
    | "sdiff"
    | "sinter"
    | "smembers"
    | "sunion"
    | "zdiff"
    | "zinter"
    | "zpopmax"
    | "zpopmin"
    | "zrange"
    | "zrangebylex"
    | "zrangebyscore"
    | "zrevrange"
    | "zrevrangebylex"
    | "zrevrangebyscore"
    | "zunion",
    Text[]
  > &
  Record<"geohash" | "hgetdel" | "hgetex" | "hmget" | "mget" | "zmscore", (Text | null)[]> &
  Record<
    | "bf.mexists"
    | "hexpire"
    | "hexpireat"
    | "hexpiretime"
    | "hpersist"
    | "hpexpire"
    | "hpexpireat"
    | "hpexpiretime"
    | "hpttl"
    | "httl"
    | "smismember"
    | "xackdel"
    | "xdelex",
    number[]
  > &
  Record<"bitfield" | "bitfield_ro", (number | null)[]> &
  Record<"time", [Text, Text]> &
  Record<"blpop" | "brpop", [key: Text, element: Text] | null> &
  Record<"bzpopmax" | "bzpopmin", [key: Text, member: Text, score: Text] | null> &
  Record<"blmpop" | "lmpop", [key: Text, elements: Text[]] | null> &
  Record<"bzmpop" | "zmpop", [key: Text, members: [member: Text, score: Text][]] | null> &
  Record<"hscan" | "scan" | "sscan" | "zscan", [cursor: Text, items: Text[]]> &
  Record<"geopos", ([longitude: Text, latitude: Text] | null)[]> &
  Record<"xrange" | "xrevrange", [id: Text, fields: Text[]][]> &
  Record<"xread", [key: Text, entries: [id: Text, fields: Text[]][]][] | null> &
  Record<"exec", unknown[] | null>;

/** With only a key these give one item, and with a count several. */
type Pop = "hrandfield" | "lpop" | "rpop" | "spop" | "srandmember" | "zrandmember";

/** `Rest` is the arguments. */
export type ReplyOf<Name extends string, Rest extends readonly unknown[], Text> = Name extends keyof Replies<Text>
  ? Replies<Text>[Name]
  : [Name, Rest["length"]] extends [Pop, 1]
    ? Text | null
    : [Name, Rest["length"]] extends [Pop, 2]
      ? Text[] | (Name extends "lpop" | "rpop" ? null : never)
      : [Name, Rest["length"]] extends ["zrank" | "zrevrank" | "lpos", 2]
        ? number | null
        : [Name, Rest["length"]] extends ["zadd", 3]
          ? number
          : unknown;
