import { Dataset, SIZES } from "../dataset.ts";
import type { Workload } from "../suite.ts";
import { between, random } from "../template.ts";

function scoreRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "rank");
  const { key, other, target, member, anyMember, newMember } = data;
  const score = `17${data.memberNumber}.25`;
  const anyScore = `17${random(data.memberCount)}.${between(10, 99)}`;
  const add = ["ZADD", key, anyScore, newMember];
  data.fillMembers(["ZADD", key, score, member]).fillKeys(add);
  return [
    data.row(["ZCARD", key]),
    ...["ZSCORE", "ZRANK", "ZREVRANK"].map((name) => data.row([name, key, member])),
    data.row(["ZMSCORE", key, anyMember, anyMember, anyMember]),
    data.row(["ZCOUNT", key, score, "+inf"]),
    data.wholeRow(["ZRANGE", key, 0, -1, "WITHSCORES"], "WITHSCORES"),
    data.row(["ZREVRANGE", key, 0, 9]),
    data.row(["ZRANGEBYSCORE", key, score, "+inf", "LIMIT", 0, 10]),
    data.row(["ZREVRANGEBYSCORE", key, score, "-inf", "WITHSCORES", "LIMIT", 0, 10]),
    data.row(["ZRANDMEMBER", key, 3, "WITHSCORES"]),
    data.row(["ZSCAN", key, 0]),
    data.wholeRow(["ZRANGESTORE", target, key, 0, -1]),
    data.wholeRow(["ZINTERCARD", 2, key, other]),
    ...["ZINTER", "ZUNION", "ZDIFF"].flatMap((name) => [
      data.wholeRow([name, 2, key, other]),
      data.wholeRow([`${name}STORE`, target, 2, key, other]),
    ]),
    data.row([
      ["ZREM", key, member],
      ["ZADD", key, score, member],
    ]),
    data.row([
      ["ZREMRANGEBYSCORE", key, score, score],
      ["ZADD", key, score, member],
    ]),
    data.row(["ZADD", key, anyScore, member]),
    data.row(["ZINCRBY", key, `${between(1, 9)}.1`, member]),
    data.row([add, ["ZREMRANGEBYRANK", key, 0, 0]]),
    ...["ZPOPMIN", "ZPOPMAX"].flatMap((name) => [data.row([add, [name, key]]), data.row([add, [`B${name}`, key, 1]])]),
    data.row([add, ["ZMPOP", 1, key, "MIN"]]),
    data.row([add, ["BZMPOP", 1, 1, key, "MAX"]]),
  ];
}

function lexRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "names");
  const { key, member } = data;
  data.fillMembers(["ZADD", key, 0, member]);
  return [
    data.row(["ZLEXCOUNT", key, `[${member}`, "+"]),
    data.row(["ZRANGEBYLEX", key, `[${member}`, "+", "LIMIT", 0, 10]),
    data.row(["ZREVRANGEBYLEX", key, `(${member}`, "-", "LIMIT", 0, 10]),
    data.row([
      ["ZREMRANGEBYLEX", key, `[${member}`, `[${member}`],
      ["ZADD", key, 0, member],
    ]),
  ];
}

function geoRows(size: Dataset["size"]): Workload[] {
  const data = new Dataset(size, "stores");
  const { key, target, member, anyMember } = data;
  const place = [`13.${between(100_000, 999_999)}`, `52.${between(100_000, 999_999)}`];
  const radius = [size === "small" ? 40 : 5, "km"];
  data.fillMembers(["GEOADD", key, ...place, member]);
  return [
    data.row(["GEOPOS", key, member]),
    data.row(["GEOHASH", key, member]),
    data.row(["GEODIST", key, member, anyMember, "km"]),
    data.row(["GEOSEARCH", key, "FROMLONLAT", ...place, "BYRADIUS", ...radius, "ASC", "WITHDIST"]),
    data.row(["GEOSEARCHSTORE", target, key, "FROMMEMBER", member, "BYBOX", radius[0], ...radius]),
    data.row(["GEORADIUS", key, ...place, ...radius, "WITHCOORD"]),
    data.row(["GEORADIUS_RO", key, ...place, ...radius, "COUNT", 3]),
    data.row(["GEORADIUSBYMEMBER", key, member, ...radius]),
    data.row(["GEORADIUSBYMEMBER_RO", key, member, ...radius, "DESC"]),
    data.row(["GEOADD", key, ...place, member]),
  ];
}

export default [scoreRows, lexRows, geoRows].flatMap((rows) => SIZES.flatMap(rows));
