import { Dataset, SIZES, VALUE } from "../dataset.ts";
import type { Workload } from "../suite.ts";
import { between, random } from "../template.ts";

const FAR_SECONDS = 4_000_000_000;

function hashRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "cart");
  const { key, member, anyMember } = data;
  data.fillMembers(["HSET", key, member, VALUE]);
  return [
    ...["HGET", "HEXISTS", "HSTRLEN"].map((name) => data.row([name, key, member], "", { mustHit: true })),
    data.row(["HLEN", key]),
    data.row(["HMGET", key, anyMember, anyMember, anyMember]),
    ...["HGETALL", "HKEYS", "HVALS"].map((name) => data.wholeRow([name, key])),
    data.row(["HRANDFIELD", key, 3, "WITHVALUES"]),
    data.row(["HSCAN", key, 0]),
    data.row(["HSET", key, member, VALUE]),
    data.row(["HMSET", key, anyMember, VALUE, anyMember, VALUE, anyMember, VALUE]),
    data.row([
      ["HDEL", key, member],
      ["HSETNX", key, member, VALUE],
    ]),
    data.row(["HINCRBY", key, "visits", between(10, 99)]),
    data.row(["HINCRBYFLOAT", key, "total", `${between(10, 99)}.25`]),
  ];
}

function fieldExpiryRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "tokens");
  const { key, member } = data;
  const field = ["FIELDS", 1, member];
  data.fillMembers(["HSET", key, member, VALUE]).fillMembers(["HEXPIRE", key, 9000, ...field]);
  return [
    ...["HTTL", "HPTTL", "HEXPIRETIME", "HPEXPIRETIME"].map((name) => data.row([name, key, ...field])),
    data.row(["HEXPIRE", key, 9000, ...field]),
    data.row(["HGETEX", key, "EX", 9000, ...field]),
    data.row(["HSETEX", key, "EX", 9000, ...field, VALUE]),
    data.row([
      ["HGETDEL", key, ...field],
      ["HSETEX", key, "EX", 9000, ...field, VALUE],
    ]),
    data.row(["HPEXPIRE", key, 9_000_000, ...field]),
    data.row(["HEXPIREAT", key, FAR_SECONDS, ...field]),
    data.row([
      ["HPERSIST", key, ...field],
      ["HPEXPIREAT", key, FAR_SECONDS * 1000, ...field],
    ]),
  ];
}

const importRow = new Dataset("small", "profile").row(
  ["HIMPORT", "SET", `profile:${random(50_000)}`, "person", "Ada", VALUE, 36],
  "SET",
  {
    greeting: ["HIMPORT", "PREPARE", "person", "name", "cart", "age"],
  },
);

export default [importRow, ...SIZES.flatMap(hashRows), ...SIZES.flatMap(fieldExpiryRows)];
