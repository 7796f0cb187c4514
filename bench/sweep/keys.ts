import { open } from "../../src/index.ts";
import { Dataset, SIZES, VALUE } from "../dataset.ts";
import type { Workload } from "../suite.ts";
import { between, sequence } from "../template.ts";

const FAR_SECONDS = 4_000_000_000;

function keyRows(): Workload[] {
  const data = new Dataset("small", "session", 499_999);
  const { key, target } = data;
  data.fillKeys(["SET", key, VALUE, "EX", 9000]);
  const greeting = ["SELECT", 2];
  const fewKeys = { greeting, preload: [{ greeting, send: ["SET", `page:${sequence(1000)}`, VALUE], count: 1000 }] };
  return [
    ...["EXISTS", "TYPE", "TOUCH", "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME"].map((name) => data.row([name, key])),
    data.row(["OBJECT", "ENCODING", key], "ENCODING"),
    data.row(["RANDOMKEY"]),
    data.row(["SCAN", between(100_000, 999_999), "MATCH", "shop:*7:v2", "COUNT", 20]),
    data.row(["KEYS", "page:*77"], "among 1,000", { ...fewKeys, connections: 4 }),
    data.row(["EXPIRE", key, 9000]),
    data.row(["PEXPIRE", key, 9_000_000, "GT"]),
    data.row(["EXPIREAT", key, FAR_SECONDS]),
    data.row([
      ["PERSIST", key],
      ["PEXPIREAT", key, FAR_SECONDS * 1000],
    ]),
    data.row([
      ["RENAME", key, target],
      ["RENAMENX", target, key],
    ]),
    data.row([
      ["MOVE", key, 1],
      ["SELECT", 1],
      ["MOVE", key, 0],
      ["SELECT", 0],
    ]),
  ];
}

async function hashPayload(fieldCount: number): Promise<Buffer> {
  const db = await open();
  for (let field = 0; field < fieldCount; field++) await db.call("HSET", "hash", `usr_${field}_a7f3`, VALUE);
  const payload = (await db.callBuffer("DUMP", "hash")) as Buffer;
  await db.close();
  return payload;
}

async function copyRows(size: Dataset["size"]): Promise<Workload[]> {
  const data = new Dataset(size, "record");
  const { key, target, member } = data;
  data.fillMembers(["HSET", key, member, VALUE]);
  return [
    data.wholeRow([
      ["COPY", key, target],
      ["DEL", target],
    ]),
    data.wholeRow(["DUMP", key]),
    data.wholeRow(["RESTORE", target, 0, await hashPayload(data.memberCount), "REPLACE"]),
  ];
}

export default [...keyRows(), ...(await Promise.all(SIZES.map(copyRows))).flat()];
