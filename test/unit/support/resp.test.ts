import assert from "node:assert/strict";
import { test } from "node:test";
import { FrameParser, ReplyError, toValue } from "../../support/resp.ts";

const REPLIES = [
  ["+OK\r\n", "OK"],
  ["-ERR no\r\n", new ReplyError("ERR no")],
  [":9223372036854775807\r\n", 9223372036854775807n],
  ["$4\r\n\r\n\xff\0\r\n", "\r\n\xff\0"],
  ["*3\r\n*0\r\n$-1\r\n*1\r\n:-1\r\n", [[], null, [-1]]],
  ["%2\r\n+a\r\n,-inf\r\n#t\r\n_\r\n", ["a", -Infinity, true, null]],
  ["=6\r\ntxt:hi\r\n", "hi"],
];

test("the tests' parser reads replies split at any byte", () => {
  const stream = REPLIES.map(([raw]) => raw).join("");
  for (let cut = 0; cut < stream.length; cut++) {
    const parser = new FrameParser();
    const frames = [...parser.push(stream.slice(0, cut)), ...parser.push(stream.slice(cut))];
    assert.deepEqual(
      frames.map((frame) => [frame.raw, toValue(frame)]),
      REPLIES,
    );
  }
});

test("the tests' parser refuses what is not RESP", () => {
  for (const bytes of ["OK\r\n", "\r\n", "$1\r\nab\r\n", "*x\r\n"]) {
    assert.throws(() => new FrameParser().push(bytes), /Not RESP/);
  }
});
