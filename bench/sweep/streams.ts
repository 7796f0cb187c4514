import { Dataset, SIZES, VALUE } from "../dataset.ts";
import type { Workload } from "../suite.ts";
import { sequence } from "../template.ts";

function streamRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "orders");
  const { key, index, memberCount } = data;
  const fields = ["user", data.anyMember, "order", VALUE];
  const id = `1700000000000-${index}`;
  const sameId = `1700000000000-${data.memberNumber}`;
  const newId = `1700000000001-1${sequence(900_000_000)}`;
  const read = ["XREADGROUP", "GROUP", "billing", "worker-1"];
  data
    .fillMembers(["XADD", key, "1700000000000-*", ...fields])
    .fillKeys(["XGROUP", "CREATE", key, "billing", 0])
    .fillKeys([...read, "STREAMS", key, ">"]);
  // So few requests are under way that none overtakes an earlier one for its key.
  const inOrder = size === "large" ? { connections: 4 } : {};
  return [
    data.row(["XLEN", key]),
    data.row(["XRANGE", key, id, "+", "COUNT", 10]),
    data.row(["XREVRANGE", key, "+", "-", "COUNT", 10]),
    data.row(["XREAD", "COUNT", 10, "STREAMS", key, id]),
    data.row(["XINFO", "STREAM", key], "STREAM"),
    data.row(["XPENDING", key, "billing"]),
    data.row(["XPENDING", key, "billing", "-", "+", 10], "of 10"),
    data.row(["XCLAIM", key, "billing", "worker-2", 0, id]),
    data.row(["XAUTOCLAIM", key, "billing", "worker-1", 0, id, "COUNT", 3]),
    data.row([
      ["XACK", key, "billing", sameId],
      ["XCLAIM", key, "billing", "worker-1", 0, sameId, "FORCE", "JUSTID"],
    ]),
    data.row([
      ["XGROUP", "CREATECONSUMER", key, "billing", "temp"],
      ["XGROUP", "DELCONSUMER", key, "billing", "temp"],
    ]),
    data.row(["XSETID", key, "1700000000001-0"]),
    data.row(
      [
        ["XADD", key, newId, ...fields],
        ["XDEL", key, newId],
      ],
      "",
      inOrder,
    ),
    data.row([
      ["XADD", key, "*", ...fields],
      ["XTRIM", key, "MAXLEN", memberCount],
    ]),
    data.row(["XADD", key, "MAXLEN", "~", memberCount, "*", ...fields], "MAXLEN"),
    data.row([
      ["XADD", key, "MAXLEN", "~", memberCount, "*", ...fields],
      [...read, "COUNT", 1, "NOACK", "STREAMS", key, ">"],
    ]),
  ];
}

/** The commands and options of Redis 8, on streams of their own. */
function newerRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "events");
  const { key, memberCount, newMember } = data;
  const fields = ["user", newMember, "order", VALUE];
  const id = `1700000000000-${data.memberNumber}`;
  // Each row starts its sequence anew, so the later one needs a later time.
  const [newId, newerId] = [1, 2].map((ms) => `170000000000${ms}-1${sequence(900_000_000)}`);
  const read = ["XREADGROUP", "GROUP", "billing", "worker-1"];
  const add = (entryId: string) => ["XADD", key, entryId, ...fields];
  const inOrder = size === "large" ? { connections: 4 } : {};
  data
    .fillMembers(["XADD", key, "1700000000000-*", ...fields])
    .fillKeys(["XGROUP", "CREATE", key, "billing", 0])
    .fillKeys([...read, "STREAMS", key, ">"]);
  return [
    data.row([...read, "COUNT", 1, "CLAIM", 0, "STREAMS", key, ">"], "CLAIM", { needs: "XCFGSET" }),
    data.row([
      ["XNACK", key, "billing", "FAIL", "IDS", 1, id],
      ["XCLAIM", key, "billing", "worker-1", 0, id],
    ]),
    data.row([add(newId), ["XDELEX", key, "DELREF", "IDS", 1, newId]], "", inOrder),
    data.row(
      [add(newerId), [...read, "STREAMS", key, ">"], ["XACKDEL", key, "billing", "ACKED", "IDS", 1, newerId]],
      "",
      inOrder,
    ),
    data.row(["XCFGSET", key, "IDMP-MAXSIZE", 20]),
    data.row(["XADD", key, "IDMP", "checkout", newMember, "MAXLEN", "~", memberCount, "*", ...fields], "IDMP", {
      needs: "XCFGSET",
    }),
    data.row(["XADD", key, "IDMPAUTO", "checkout", "MAXLEN", "~", memberCount, "*", ...fields], "IDMPAUTO", {
      needs: "XCFGSET",
    }),
    data.row(["XADD", key, "DELREF", "MAXLEN", memberCount, "*", ...fields], "DELREF", { needs: "XCFGSET" }),
  ];
}

export default [...SIZES.flatMap(streamRows), ...SIZES.flatMap(newerRows)];
