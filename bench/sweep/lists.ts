import { Dataset, SIZES, VALUE } from "../dataset.ts";
import type { Workload } from "../suite.ts";
import { between } from "../template.ts";

function listRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "jobs");
  const { key, member, anyMember, newMember, index } = data;
  data.fillMembers(["RPUSH", key, member]);
  return [
    data.row(["LLEN", key]),
    data.row(["LINDEX", key, index]),
    data.wholeRow(["LRANGE", key, 0, -1]),
    data.wholeRow(["LPOS", key, anyMember]),
    data.wholeRow([
      ["LINSERT", key, "AFTER", member, VALUE],
      ["LREM", key, 1, VALUE],
    ]),
    data.row(["LMOVE", key, key, "LEFT", "RIGHT"]),
    data.row(["BLMOVE", key, key, "LEFT", "RIGHT", 1]),
    data.row(["RPOPLPUSH", key, key]),
    data.row(["BRPOPLPUSH", key, key, 1]),
    data.row(["LSET", key, index, newMember]),
    data.row([
      ["LPUSH", key, newMember],
      ["RPOP", key],
    ]),
    data.row([
      ["RPUSH", key, newMember],
      ["LPOP", key],
    ]),
    data.row([
      ["LPUSHX", key, newMember],
      ["BRPOP", key, 1],
    ]),
    data.row([
      ["RPUSHX", key, newMember],
      ["BLPOP", key, 1],
    ]),
    data.row([
      ["RPUSH", key, newMember, newMember],
      ["LMPOP", 1, key, "LEFT", "COUNT", 2],
    ]),
    data.row([
      ["RPUSH", key, newMember],
      ["BLMPOP", 1, 1, key, "LEFT"],
    ]),
    data.row(["LMOVEM", key, key, "LEFT", "RIGHT", "COUNT", 3, "BULK"]),
    data.row(["BLMOVEM", key, key, "LEFT", "RIGHT", 1, "EXACTLY", 3, "OBO"]),
    data.row([
      ["LPUSH", key, newMember],
      ["LTRIM", key, 0, data.memberCount - 1],
    ]),
  ];
}

function sortRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "ids");
  const { key, target } = data;
  const id = between(10_000, 19_999);
  data.fillMembers(["RPUSH", key, id]);
  data.fills.push({ send: ["SET", `price:${id}`, `${between(10, 99)}.5`], count: 50_000 });
  return [
    data.wholeRow(["SORT", key, "DESC", "STORE", target], "STORE"),
    data.wholeRow(["SORT", key, "BY", "price:*", "LIMIT", 0, 10, "GET", "price:*"], "BY GET"),
    data.wholeRow(["SORT_RO", key, "ALPHA"], "ALPHA"),
  ];
}

export default [...SIZES.flatMap(listRows), ...SIZES.flatMap(sortRows)];
