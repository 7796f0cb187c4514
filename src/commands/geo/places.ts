import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Args } from "../../protocol/args.ts";
import { SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { GEOHASH_CHARS, latitudeOf, longitudeOf, scoreOfPlace, writeGeohash } from "../../types/geo/grid.ts";
import { metresBetween } from "../../types/geo/sphere.ts";
import { ZSet } from "../../types/zset/zset.ts";
import { AddOption, addGroups } from "../zsets/add.ts";
import { command, readPlace, readUnit, replyDistance, replyPlace, UNIT_SYNTAX } from "./coordinates.ts";

const OPTIONS = ["nx", "xx", "ch"] as const;

function readScore(args: Args, index: number): number {
  const { longitude, latitude } = readPlace(args, index);
  return scoreOfPlace(longitude, latitude);
}

export const geoadd = command({
  name: "geoadd",
  summary: "Adds places to a sorted set, or moves them.",
  since: "3.2.0",
  complexity: "O(log N) for each member, in a set of N",
  arguments: "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
  arity: -5,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "RW update")],
  event: "zadd",
  run(call) {
    const { args } = call;
    let options = 0;
    let first = 2;
    for (let option = args.findOption(first, OPTIONS); option; option = args.findOption(++first, OPTIONS)) {
      options |= AddOption[option];
    }
    const words = args.count - first;
    if (words === 0 || words % 3 !== 0 || (options & AddOption.nx && options & AddOption.xx)) throw SYNTAX_ERROR;
    addGroups(call, options, first, 3, readScore);
  },
});

function describing(name: string, summary: string, write: (reply: Reply, score: number | undefined) => void): Command {
  return command({
    name,
    summary,
    since: "3.2.0",
    complexity: "O(1) for each member",
    arguments: "key [member [member ...]]",
    arity: -2,
    flags: ["readonly"],
    isProportional: true,
    keys: [keyAt(1, "RO access")],
    run({ args, db, reply }) {
      const zset = db.read(args.at(1), ZSet);
      reply.array(args.count - 2);
      for (let index = 2; index < args.count; index++) write(reply, zset?.scoreOf(args.at(index)));
    },
  });
}

export const geopos = describing("geopos", "Gives the longitude and latitude of members.", (reply, score) =>
  score === undefined ? reply.nullArray() : replyPlace(reply, score),
);

export const geohash = describing("geohash", "Gives the standard geohash of members.", (reply, score) => {
  if (score === undefined) return reply.null();
  const at = reply.reserveBulk(GEOHASH_CHARS);
  writeGeohash(reply.block, at, score);
});

export const geodist = command({
  name: "geodist",
  summary: "Gives the distance between two members.",
  since: "3.2.0",
  complexity: "O(1) for each member",
  arguments: `key member1 member2 [${UNIT_SYNTAX}]`,
  arity: -4,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    if (args.count > 5) throw SYNTAX_ERROR;
    const unitMetres = args.count === 5 ? readUnit(args, 4) : 1;
    const zset = db.read(args.at(1), ZSet);
    const from = zset?.scoreOf(args.at(2));
    const to = zset?.scoreOf(args.at(3));
    if (from === undefined || to === undefined) return reply.null();
    const metres = metresBetween(longitudeOf(from), latitudeOf(from), longitudeOf(to), latitudeOf(to));
    replyDistance(reply, metres / unitMetres);
  },
});
