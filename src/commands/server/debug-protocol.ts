import type { DebugCommand } from "../../engine/feature.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";

/** The samples are Redis's, since clients' test suites expect them. */
const SAMPLES: Record<string, (reply: Reply) => void> = {
  string: (reply) => reply.text("Hello World"),
  integer: (reply) => reply.integer(12345),
  double: (reply) => reply.doubleText("3.141"),
  bignum: (reply) => reply.bigNumber("1234567999999999999999999999999999999"),
  null: (reply) => reply.null(),
  array: (reply) => reply.value([0, 1, 2]),
  set: (reply) => reply.value(new Set([0, 1, 2])),
  map(reply) {
    reply.map(3);
    for (const key of [0, 1, 2]) {
      reply.integer(key);
      reply.boolean(key === 1);
    }
  },
  attrib(reply) {
    if (reply.protocol === 3) {
      reply.appendText("|1\r\n");
      reply.text("key-popularity");
      reply.value(["key:123", 90]);
    }
    reply.text("Some real reply following the attribute");
  },
  push(reply) {
    if (reply.protocol === 2) throw new ReplyError("ERR RESP2 is not supported by this command");
    reply.text("Some real reply following the push reply");
    reply.push(2);
    reply.text("server-cpu-usage");
    reply.integer(42);
  },
  verbatim: (reply) => reply.verbatim("This is a verbatim\nstring"),
  true: (reply) => reply.boolean(true),
  false: (reply) => reply.boolean(false),
};
const TYPES = Object.keys(SAMPLES);
const BAD_TYPE = new ReplyError(`ERR Wrong protocol type name. Please use one of the following: ${TYPES.join("|")}`);

export const protocol: DebugCommand = {
  name: "protocol",
  summary: "Replies with a sample of a RESP type.",
  arguments: "type",
  arity: 3,
  run: ({ args, reply }) => SAMPLES[args.option(2, TYPES, BAD_TYPE)](reply),
};
