import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { Access } from "../../engine/acl/access.ts";
import { categoriesOf } from "../../engine/acl/command-rules.ts";
import { explainDenial } from "../../engine/acl/permission-gate.ts";
import { family } from "../../engine/command.ts";
import { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";
import { ADMIN_FLAGS, OPEN_FLAGS } from "../traits.ts";
import { RefusalLog } from "./refusal-log.ts";

const command = family("server");
const DEFAULT_PASSWORD_BITS = 256;
const MAX_PASSWORD_BITS = 4096;
const DEFAULT_LOG_ENTRIES = 10;

export const cat = command({
  name: "acl|cat",
  summary: "Returns the categories, or the commands in one.",
  since: "6.0.0",
  complexity: "O(N) for N commands",
  arguments: "[category]",
  arity: -2,
  flags: OPEN_FLAGS,
  run({ args, engine, reply }) {
    checkArgumentLimit(args, 3);
    const categories = categoriesOf(engine.catalog);
    if (args.count === 2) return reply.texts([...categories.keys()]);
    const commands = categories.get(args.text(2).toLowerCase());
    if (!commands) throw new ReplyError(`ERR Unknown category '${args.text(2).slice(0, 128)}'`);
    reply.texts(commands.map(({ name }) => name));
  },
});

export const dryrun = command({
  name: "acl|dryrun",
  summary: "Tells whether a user may run a command, without running it.",
  since: "7.0.0",
  complexity: "O(N) for N rules",
  arguments: "username command [arg [arg ...]]",
  arity: -4,
  flags: ADMIN_FLAGS,
  run({ args, engine, reply }) {
    const user = engine.service(Access).find(args.text(2));
    if (!user) throw new ReplyError(`ERR User '${args.text(2)}' not found`);
    const request = new Args(args.items, args.first + 3, args.count - 3);
    const target = engine.commands.resolve(request);
    if (!target) throw new ReplyError(`ERR Command '${args.text(3)}' not found`);
    if (!target.accepts(request.count)) throw wrongArity(target.name);
    const denial = user.check(target, request);
    if (denial) reply.text(explainDenial(user, denial, target, request));
    else reply.ok();
  },
});

export const genpass = command({
  name: "acl|genpass",
  summary: "Returns a random password.",
  since: "6.0.0",
  complexity: "O(1)",
  arguments: "[bits]",
  arity: -2,
  flags: OPEN_FLAGS,
  run({ args, reply }) {
    checkArgumentLimit(args, 3);
    const bits = args.count === 3 ? args.integer(2) : DEFAULT_PASSWORD_BITS;
    if (bits <= 0 || bits > MAX_PASSWORD_BITS) {
      throw new ReplyError(
        `ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to ${MAX_PASSWORD_BITS}`,
      );
    }
    const digits = Math.ceil(bits / 4);
    // Not the host's randomness, which may be seeded.
    reply.text(bytesToHex(randomBytes(digits)).slice(0, digits));
  },
});

export const log = command({
  name: "acl|log",
  summary: "Returns the latest refusals, or forgets them.",
  since: "6.0.0",
  complexity: "O(N) for N items returned",
  arguments: "[count | RESET]",
  arity: -2,
  flags: ADMIN_FLAGS,
  run({ args, engine, reply }) {
    checkArgumentLimit(args, 3);
    const refusals = engine.service(RefusalLog);
    if (!args.is(2, "reset")) return refusals.write(reply, args.count === 3 ? args.integer(2) : DEFAULT_LOG_ENTRIES);
    refusals.clear();
    reply.ok();
  },
});
