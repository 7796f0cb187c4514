import assert from "node:assert/strict";
import { test } from "node:test";
import { Skimmer } from "../../../bench/skimmer.ts";
import { again, Batch, between, shuffled, Template } from "../../../bench/template.ts";
import { FrameParser, toValue } from "../../support/resp.ts";

test("the skimmer is done at the last byte of the last reply, wherever the stream is split", () => {
  const replies = ["+OK\r\n", ":0\r\n", ":-12\r\n", "*3\r\n$-1\r\n*0\r\n%1\r\n_\r\n,1.5\r\n", "$4\r\n\r\n-x\r\n"];
  const bytes = Buffer.from(replies.join(""));
  for (let cut = 0; cut < bytes.length; cut++) {
    const skimmer = new Skimmer();
    skimmer.awaited = replies.length;
    skimmer.skim(bytes, cut);
    assert.equal(skimmer.isDone, false);
    skimmer.skim(bytes.subarray(cut), bytes.length - cut);
    assert.deepEqual([skimmer.isDone, skimmer.misses], [true, 3]);
  }
});

test("the skimmer throws at an error inside an array", () => {
  const bytes = Buffer.from("*2\r\n+OK\r\n-ERR no\r\n");
  assert.throws(() => new Skimmer().skim(bytes, bytes.length), /ERR no$/);
});

test("patched batches are valid requests, and a shuffled slot gives each number once", () => {
  const template = new Template([["SET", `a:${shuffled(100)}:${again()}`, between(10, 12)]]);
  const batch = new Batch(Array(10).fill(template));
  const seen = new Set();
  for (let round = 0; round < 10; round++) {
    batch.patch();
    for (const frame of new FrameParser().push(batch.bytes.toString("latin1"))) {
      const request = String(toValue(frame));
      assert.match(request, /^SET,a:(0{7}\d\d):\1,1[0-2]$/);
      seen.add(request.split(",")[1]);
    }
  }
  assert.equal(seen.size, 100);
});
