import type { Call } from "../../../engine/call.ts";
import { keysFrom } from "../../../engine/key-spec.ts";
import { wrongArity } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { type JsonPath, LEGACY_ROOT, pathOf } from "../path/path.ts";
import type { Layout } from "../text/writer.ts";
import { Json } from "../type.ts";
import type { JsonNode } from "../value/node.ts";
import { Char, requireUtf8 } from "../value/strings.ts";
import { command, NO_PATH, noteSearch, pathAt, READ_KEY, readRoot } from "./family.ts";
import {
  type Format,
  NOT_ON_RESP2,
  parseFormat,
  replyEach,
  replyExpanded,
  replyResp,
  replyWritten,
  writeResults,
  writer,
} from "./replies.ts";

const OPTIONS = ["indent", "newline", "space", "format", "noescape"] as const;

interface GetRequest {
  paths: JsonPath[];
  layout: Layout | undefined;
  format: Format;
}

/** Options and paths come in any order. NOESCAPE asks for what is always done. */
function parseGet(call: Call): GetRequest {
  const { args, reply } = call;
  const request: GetRequest = { paths: [], layout: undefined, format: "STRING" };
  for (let index = 2; index < args.count; index++) {
    const option = args.findOption(index, OPTIONS);
    if (option === undefined) request.paths.push(pathOf(args.at(index)));
    if (option === undefined || option === "noescape") continue;
    if (option === "format" && reply.protocol === 2 && request.paths.length === 0) throw NOT_ON_RESP2;
    if (++index === args.count) throw wrongArity("json.get");
    if (option === "format") request.format = parseFormat(call, index, "STRING");
    else {
      request.layout ??= { indent: "", newline: "", space: "" };
      request.layout[option] = requireUtf8(args.at(index)).toString();
    }
  }
  return request;
}

function firstMatch(root: JsonNode, path: JsonPath): JsonNode {
  const node = path.first(root);
  if (node === undefined) throw NO_PATH;
  return node;
}

function writePath(root: JsonNode, path: JsonPath, isLegacy: boolean): void {
  if (isLegacy && !path.isProjection) writer.value(firstMatch(root, path));
  else writeResults(root, path);
}

/** An object with a member for each path. As in Redis, it leaves out those that are invalid. */
function writePaths(root: JsonNode, paths: JsonPath[]): void {
  const isLegacy = paths.every((path) => path.isLegacy);
  writer.open(Char.openBrace);
  for (const path of new Map(paths.map((each) => [each.text.toString(), each])).values()) {
    if (path.error) continue;
    writer.member(path.text);
    writePath(root, path, isLegacy);
  }
  writer.close(Char.closeBrace);
}

function replyExpandedPaths(reply: Reply, root: JsonNode, { paths, format, layout }: GetRequest): void {
  reply.array(paths.length);
  for (const path of paths) replyEach(reply, root, path, (node) => replyExpanded(reply, node, format, layout));
}

export const get = command({
  name: "json.get",
  summary: "Gives the values at one or more paths as JSON text.",
  since: "1.0.0",
  complexity: "O(N) for the N values that the paths visit and give",
  arguments: "key [INDENT indent] [NEWLINE newline] [SPACE space] [FORMAT format] [path [path ...]]",
  arity: -2,
  flags: ["readonly"],
  isProportional: true,
  keys: READ_KEY,
  run(call) {
    const { reply } = call;
    const request = parseGet(call);
    const { paths } = request;
    const root = readRoot(call);
    if (root === undefined) return reply.null();
    if (paths.length === 0) paths.push(LEGACY_ROOT);
    for (const path of paths) noteSearch(call, path);
    if (request.format !== "STRING" && reply.protocol === 3) return replyExpandedPaths(reply, root, request);
    writer.reset(request.layout);
    if (paths.length === 1) writePath(root, paths[0], paths[0].isLegacy);
    else writePaths(root, paths);
    replyWritten(reply);
  },
});

/** Null stands for an invalid path or a missing match too. */
function replyForKey(reply: Reply, root: JsonNode | undefined, path: JsonPath): void {
  if (root === undefined || path.error) return reply.null();
  if (path.isLegacy && !path.isProjection && path.first(root) === undefined) return reply.null();
  writer.reset();
  writePath(root, path, path.isLegacy);
  replyWritten(reply);
}

export const mget = command({
  name: "json.mget",
  summary: "Gives the values at one path in several documents.",
  since: "1.0.0",
  complexity: "That of JSON.GET for each key",
  arguments: "key [key ...] path",
  arity: -3,
  flags: ["readonly"],
  keys: [keysFrom(1, "RO access", 1, -2)],
  run(call) {
    const { args, db, reply } = call;
    const path = pathAt(args, args.count - 1);
    reply.array(args.count - 2);
    for (let index = 1; index < args.count - 1; index++) {
      const entry = db.use(args.at(index));
      replyForKey(reply, entry?.type === Json ? entry.as(Json).root : undefined, path);
      call.closeKeys();
    }
  },
});

export const resp = command({
  name: "json.resp",
  summary: "Gives the values at a path as nested RESP arrays.",
  since: "1.0.0",
  complexity: "O(N) for the N values that the path visits and gives",
  arguments: "key [path]",
  arity: -2,
  flags: ["readonly"],
  keys: READ_KEY,
  run(call) {
    const { args, reply } = call;
    const path = pathAt(args, 2);
    const root = readRoot(call);
    if (root === undefined) reply.null();
    else if (path.isLegacy && !path.isProjection) replyResp(reply, firstMatch(root, path));
    else replyEach(reply, root, path, (node) => replyResp(reply, node));
  },
});
