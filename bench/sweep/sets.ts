import { Dataset, SIZES } from "../dataset.ts";
import type { Workload } from "../suite.ts";

function setRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "fans");
  const { key, other, target, member, anyMember, newMember } = data;
  data.fillMembers(["SADD", key, member]).fillKeys(["SADD", key, newMember, newMember]);
  return [
    data.row(["SCARD", key]),
    data.row(["SISMEMBER", key, member], "", { mustHit: true }),
    data.row(["SMISMEMBER", key, anyMember, anyMember, newMember]),
    data.row(["SRANDMEMBER", key]),
    data.row(["SRANDMEMBER", key, 3], "of 3"),
    data.row(["SSCAN", key, 0]),
    data.wholeRow(["SMEMBERS", key]),
    ...["SINTERCARD", "SUNIONCARD", "SDIFFCARD"].map((name) => data.wholeRow([name, 2, key, other])),
    ...["SINTER", "SUNION", "SDIFF"].flatMap((name) => [
      data.wholeRow([name, key, other]),
      data.wholeRow([`${name}STORE`, target, key, other]),
    ]),
    data.row([
      ["SREM", key, member],
      ["SADD", key, member],
    ]),
    data.row([
      ["SMOVE", key, `${key}:away`, member],
      ["SMOVE", `${key}:away`, key, member],
    ]),
    data.row([
      ["SADD", key, newMember],
      ["SPOP", key],
    ]),
  ];
}

function integerSetRows(): Workload[] {
  const data = new Dataset("small", "zip", 19_999, 100);
  const { key, other } = data;
  const member = `7${data.memberNumber}`;
  data.fillMembers(["SADD", key, member]);
  return [
    data.row(["SISMEMBER", key, member], "of integers", { mustHit: true }),
    data.row(["SINTER", key, other], "of integers"),
    data.row(
      [
        ["SREM", key, member],
        ["SADD", key, member],
      ],
      "of integers",
    ),
  ];
}

export default [...SIZES.flatMap(setRows), ...integerSetRows()];
