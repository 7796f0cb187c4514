import type { Call } from "../../engine/call.ts";
import type { Command, CommandDeclaration } from "../../engine/command.ts";
import { keyAt, keySpec } from "../../engine/key-spec.ts";
import type { Reply } from "../../protocol/reply.ts";
import { Area } from "../../types/geo/area.ts";
import { type Hit, search } from "../../types/geo/search.ts";
import { ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import { beginResult, storeResult } from "../zsets/results.ts";
import { command, replyDistance, replyPlace, UNIT_SYNTAX } from "./coordinates.ts";
import { type Option, Query } from "./query.ts";

const STORE_OPTIONS = ["store", "storedist"] as const;
const RADIUS_OPTIONS: Option[] = ["asc", "desc", "count", "any", "withdist", "withcoord", "withhash"];
const RADIUS_STORE_OPTIONS: Option[] = [...RADIUS_OPTIONS, ...STORE_OPTIONS];
const SEARCH_OPTIONS: Option[] = ["fromlonlat", "frommember", "byradius", "bybox", "bypolygon", ...RADIUS_OPTIONS];
const SEARCH_STORE_OPTIONS: Option[] = [...SEARCH_OPTIONS, "storedist"];

const ORDER_SYNTAX = "[ASC | DESC] [COUNT count [ANY]]";
const DETAIL_SYNTAX = "[WITHCOORD] [WITHDIST] [WITHHASH]";
const SEARCH_SYNTAX =
  "[FROMMEMBER member | FROMLONLAT longitude latitude] " +
  `<BYRADIUS radius <${UNIT_SYNTAX}> | BYBOX width height <${UNIT_SYNTAX}> | ` +
  `BYPOLYGON num-vertices longitude latitude [longitude latitude ...]> ${ORDER_SYNTAX}`;

function answer(call: Call, query: Query): void {
  const { zset, centre, shape, polygon, destination } = query;
  call.noteWork(polygon ? Infinity : (zset?.workSize ?? 0));
  const region =
    polygon ?? (centre && shape && call.engine.service(Area).place(centre.longitude, centre.latitude, shape));
  const hits = zset && region ? search(zset, region, query) : [];
  // Without a set there are no hits.
  const source = zset as ZSetValue;
  if (destination === undefined) return replyHits(call.reply, source, hits, query);
  const result = beginResult();
  for (const { item, metres } of hits) {
    result.add(source.nameAt(item), query.storesDistance ? metres / query.unitMetres : source.scoreAt(item));
  }
  storeResult(call, destination, result);
  call.db.countChanges(hits.length);
}

function replyHits(reply: Reply, zset: ZSetValue, hits: Hit[], query: Query): void {
  const { detailCount } = query;
  reply.array(hits.length);
  for (const { item, metres } of hits) {
    if (detailCount > 0) reply.array(1 + detailCount);
    reply.bulk(zset.nameAt(item));
    if (query.withDistance) replyDistance(reply, metres / query.unitMetres);
    if (query.withScore) reply.integer(Math.trunc(zset.scoreAt(item)));
    if (query.withPlace) replyPlace(reply, zset.scoreAt(item));
  }
}

export const geosearch = command({
  name: "geosearch",
  summary: "Lists the members inside a circle, a box or a polygon.",
  since: "6.2.0",
  complexity: "O(log N+M) for a set of N members, M of them in or near the area",
  arguments: `key ${SEARCH_SYNTAX} ${DETAIL_SYNTAX}`,
  arity: -7,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run(call) {
    const { args, db } = call;
    const query = new Query(args, db.read(args.at(1), ZSet));
    query.readOptions(2, SEARCH_OPTIONS);
    query.complete("", true);
    answer(call, query);
  },
});

export const geosearchstore = command({
  name: "geosearchstore",
  summary: "Stores the members inside a circle, a box or a polygon, with their places or their distances.",
  since: "6.2.0",
  complexity: "O(log N+M) for a set of N members, M of them in or near the area",
  arguments: `destination source ${SEARCH_SYNTAX} [STOREDIST]`,
  arity: -8,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "OW update"), keyAt(2, "RO access")],
  event: "geosearchstore",
  run(call) {
    const { args, db } = call;
    const query = new Query(args, db.read(args.at(2), ZSet));
    query.destination = args.at(1);
    query.readOptions(3, SEARCH_STORE_OPTIONS);
    query.complete("GEOSEARCHSTORE", true);
    answer(call, query);
  },
});

/** What a radius command that may store has of its own. Its options start at `first`. */
function storingTraits(first: number): Partial<CommandDeclaration> {
  return {
    flags: ["write", "denyoom"],
    keys: [keyAt(1, "RO access"), ...STORE_OPTIONS.map((keyword) => keySpec("OW update", first, { keyword }))],
    // The specs find the first STORE only, while the last one counts.
    findKeys(args, visit) {
      visit(1, "RO access");
      for (let index = first; index < args.count - 1; index++) {
        if (args.findOption(index, STORE_OPTIONS)) visit(++index, "OW update");
      }
    },
    event: "georadiusstore",
  };
}

function radiusCommand(name: string, origin: "fromlonlat" | "frommember", mayStore: boolean): Command {
  const isByMember = origin === "frommember";
  const first = isByMember ? 5 : 6;
  const syntax = `${isByMember ? "member" : "longitude latitude"} radius <${UNIT_SYNTAX}> ${DETAIL_SYNTAX} ${ORDER_SYNTAX}`;
  return command({
    name,
    summary: `${mayStore ? "Lists or stores" : "Lists"} the members within a distance of ${isByMember ? "a member" : "a place"}.`,
    since: mayStore ? "3.2.0" : "3.2.10",
    complexity: "O(log N+M) for a set of N members, M of them in or near the area",
    arguments: `key ${syntax}${mayStore ? " [STORE key | STOREDIST key]" : ""}`,
    arity: -first,
    flags: ["readonly"],
    isProportional: true,
    keys: [keyAt(1, "RO access")],
    ...(mayStore ? storingTraits(first) : {}),
    run(call) {
      const { args, db } = call;
      const query = new Query(args, db.read(args.at(1), ZSet));
      query.read(origin, 2);
      if (query.centre !== undefined) query.read("byradius", first - 2);
      query.readOptions(first, mayStore ? RADIUS_STORE_OPTIONS : RADIUS_OPTIONS);
      query.complete("STORE option in GEORADIUS", false);
      answer(call, query);
    },
  });
}

export const georadius = radiusCommand("georadius", "fromlonlat", true);
export const georadiusRo = radiusCommand("georadius_ro", "fromlonlat", false);
export const georadiusbymember = radiusCommand("georadiusbymember", "frommember", true);
export const georadiusbymemberRo = radiusCommand("georadiusbymember_ro", "frommember", false);
