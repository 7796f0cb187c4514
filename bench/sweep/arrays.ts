import { Dataset, SIZES, VALUE } from "../dataset.ts";
import type { Workload } from "../suite.ts";
import { between } from "../template.ts";

function arrayRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "readings");
  const { key, member, anyMember, index, memberCount } = data;
  const last = memberCount - 1;
  data.fillMembers(["ARINSERT", key, member]);
  return [
    data.row(["ARGET", key, index], "", { mustHit: true }),
    data.row(["ARMGET", key, index, 0, last]),
    ...["ARLEN", "ARCOUNT", "ARNEXT", "ARINFO"].map((name) => data.row([name, key])),
    data.row(["ARLASTITEMS", key, 10]),
    data.row(["ARSCAN", key, index, last, "LIMIT", 10]),
    data.wholeRow(["ARGETRANGE", key, 0, last]),
    data.wholeRow(["ARGREP", key, "-", "+", "MATCH", anyMember], "MATCH"),
    data.wholeRow(["ARGREP", key, "-", "+", "RE", "7_a[0-9]f"], "RE"),
    data.row(["ARSET", key, index, VALUE]),
    data.row([
      ["ARDEL", key, 1, 2],
      ["ARMSET", key, 1, member, 2, member],
    ]),
    data.row([
      ["ARDELRANGE", key, 3, 4],
      ["ARSEEK", key, 3],
      ["ARINSERT", key, member, member],
    ]),
    data.row(["ARRING", key, memberCount, `${between(10, 99)}.5`]),
    data.wholeRow(["AROP", key, 0, last, "SUM"], "SUM"),
  ];
}

export default SIZES.flatMap(arrayRows);
