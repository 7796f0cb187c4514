import { Dataset, SIZES, VALUE } from "../dataset.ts";
import type { Workload } from "../suite.ts";
import { between, random } from "../template.ts";

const FAR_SECONDS = 4_000_000_000;

function stringRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "text", size === "small" ? 499_999 : 19_999);
  const { key, other, target } = data;
  const value = size === "small" ? VALUE : VALUE.repeat(55);
  data.fillKeys(["SET", key, value]);
  return [
    data.row(["GET", key], "", { mustHit: true }),
    data.row(["MGET", key, other, key, other]),
    data.row(["STRLEN", key]),
    data.row(["GETRANGE", key, 8, -8]),
    data.row(["SUBSTR", key, 2, 20]),
    data.row(["SET", key, value]),
    data.row(["SET", key, value, "XX", "GET"], "XX GET"),
    data.row(["SET", key, value, "IFEQ", value], "IFEQ", { needs: "DIGEST" }),
    data.row(["SET", key, value, "IFDNE", "0123456789abcdef"], "IFDNE", { needs: "DIGEST" }),
    data.row(["DIGEST", key]),
    data.row(["DELEX", key, "IFNE", value]),
    data.row(["DELIFEQ", key, "another holder"]),
    data.row(["MSETEX", 2, key, value, other, value, "EX", 9000]),
    data.row(["INCREX", `${key}:hits`, "BYINT", 2, "UBOUND", 100, "EX", 60, "ENX"]),
    data.row(["SETNX", key, value]),
    data.row(["GETSET", key, value]),
    data.row(["SETRANGE", key, between(10, 29), "patch"]),
    data.row(["MSET", key, value, other, value]),
    data.row([
      ["MSETNX", target, value, `${target}2`, value],
      ["UNLINK", target, `${target}2`],
    ]),
    data.row([
      ["GETDEL", key],
      ["SET", key, value, "NX", "PX", 9_000_000],
    ]),
    data.row([
      ["APPEND", key, VALUE],
      ["SET", key, value],
    ]),
    data.row(["SETEX", key, 9000, value]),
    data.row(["PSETEX", key, 9_000_000, value]),
    data.row(["GETEX", key, "EXAT", FAR_SECONDS]),
  ];
}

function lcsRow(size: Dataset["size"]): Workload {
  const data = new Dataset(size, "line");
  data.fillKeys(["SET", data.key, `${VALUE}${random(1e9)}`.repeat(size === "small" ? 1 : 6)]);
  return data.row(["LCS", data.key, data.other], "", { connections: 4 });
}

function counterRows(): Workload[] {
  const data = new Dataset("small", "count", 499_999);
  const { key } = data;
  data.fillKeys(["SET", key, 1_700_000_000_000]);
  return [
    data.row(["INCR", key]),
    data.row(["DECR", key]),
    data.row(["INCRBY", key, between(100, 999)]),
    data.row(["DECRBY", key, between(100, 999)]),
    data.row(["INCRBYFLOAT", key, `${between(1, 9)}.25`]),
  ];
}

function bitmapRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "bits");
  const { key, other, target } = data;
  const offset = size === "small" ? between(100, 999) : between(100_000, 499_999);
  data.fillKeys(["SET", key, `${"\xff".repeat(size === "small" ? 91 : 65_499)}${VALUE}`]);
  return [
    data.row(["GETBIT", key, offset]),
    data.wholeRow(["BITCOUNT", key]),
    data.wholeRow(["BITPOS", key, 0]),
    data.row(["BITFIELD_RO", key, "GET", "u13", offset, "GET", "i32", offset]),
    data.wholeRow(["BITOP", "AND", target, key, other], "AND"),
    data.row(["SETBIT", key, offset, between(0, 1)]),
    data.row(["BITFIELD", key, "OVERFLOW", "SAT", "INCRBY", "u13", offset, 3, "SET", "i8", offset, -5]),
  ];
}

function hyperLogLogRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "seen");
  const { key, other, target, member, newMember } = data;
  data.fillMembers(["PFADD", key, member, ...Array(size === "small" ? 1 : 7).fill(newMember)]);
  return [
    data.row(["PFADD", key, member]),
    data.row(["PFCOUNT", key]),
    data.row(["PFCOUNT", key, other], "of two", { connections: 4 }),
    data.row(["PFMERGE", target, key, other], "", { connections: 4 }),
  ];
}

export default [
  ...SIZES.flatMap(stringRows),
  ...SIZES.map(lcsRow),
  ...counterRows(),
  ...SIZES.flatMap(bitmapRows),
  ...SIZES.flatMap(hyperLogLogRows),
];
