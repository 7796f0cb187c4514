import { Access, DEFAULT_USER } from "../../engine/acl/access.ts";
import { RuleError } from "../../engine/acl/rule-error.ts";
import { family } from "../../engine/command.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { ADMIN_FLAGS, ON_ALL_NODES, OPEN_FLAGS } from "../traits.ts";

const command = family("server");

export const auth = family(
  "connection",
  "connection",
)({
  name: "auth",
  summary: "Logs in, as the default user unless another is named.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "[username] password",
  arity: -2,
  flags: [...OPEN_FLAGS, "fast", "no_auth", "allow_busy"],
  isSecret: (_, index) => index > 0,
  run(call) {
    const { args, engine, reply } = call;
    const access = engine.service(Access);
    if (args.count > 3) throw SYNTAX_ERROR;
    if (args.count === 2 && !access.defaultUser.needsPassword && !access.takesAnyLogin) {
      throw new ReplyError(
        "ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?",
      );
    }
    access.authenticate(call, args.count === 3 ? args.text(1) : DEFAULT_USER, args.text(args.count - 1));
    reply.ok();
  },
});

export const setuser = command({
  name: "acl|setuser",
  summary: "Makes or changes a user: by all of the rules, or by none.",
  since: "6.0.0",
  complexity: "O(N) for N arguments",
  arguments: "username [rule [rule ...]]",
  arity: -3,
  flags: ADMIN_FLAGS,
  tips: ON_ALL_NODES,
  isSecret: (_, index) => index > 1,
  run({ args, engine, reply }) {
    try {
      engine.service(Access).setUser(args.text(2), args.texts(3));
    } catch (error) {
      if (!(error instanceof RuleError)) throw error;
      throw new ReplyError(`ERR ${error.rule && `Error in ACL SETUSER modifier '${error.rule}': `}${error.message}`);
    }
    reply.ok();
  },
});

export const deluser = command({
  name: "acl|deluser",
  summary: "Deletes users, and closes their connections.",
  since: "6.0.0",
  complexity: "O(N) for N users",
  arguments: "username [username ...]",
  arity: -3,
  flags: ADMIN_FLAGS,
  tips: ON_ALL_NODES,
  isSecret: (_, index) => index > 1,
  run({ args, engine, reply }) {
    const names = args.texts(2);
    if (names.includes(DEFAULT_USER)) throw new ReplyError("ERR The 'default' user cannot be removed");
    reply.integer(names.filter((name) => engine.service(Access).deleteUser(name)).length);
  },
});

export const getuser = command({
  name: "acl|getuser",
  summary: "Describes a user.",
  since: "6.0.0",
  complexity: "O(N) for N rules",
  arguments: "username",
  arity: 3,
  flags: ADMIN_FLAGS,
  isSecret: (_, index) => index > 1,
  run({ args, engine, reply }) {
    const user = engine.service(Access).find(args.text(2));
    if (!user) return reply.null();
    const [own, ...selectors] = user.selectors.map((selector) => selector.describe());
    reply.value({ flags: new Set(user.flags), passwords: [...user.passwordHashes], ...own, selectors });
  },
});

export const list = command({
  name: "acl|list",
  summary: "Returns the users as the lines of an ACL file.",
  since: "6.0.0",
  complexity: "O(N) for N users",
  arity: 2,
  flags: ADMIN_FLAGS,
  run({ engine, reply }) {
    reply.texts(engine.service(Access).all.map((user) => `user ${user}`));
  },
});

export const users = command({
  name: "acl|users",
  summary: "Returns the names of the users.",
  since: "6.0.0",
  complexity: "O(N) for N users",
  arity: 2,
  flags: ADMIN_FLAGS,
  run({ engine, reply }) {
    reply.texts(engine.service(Access).all.map((user) => user.name));
  },
});

export const whoami = command({
  name: "acl|whoami",
  summary: "Returns the name of the connection's user.",
  since: "6.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: OPEN_FLAGS,
  run({ client, reply }) {
    reply.value(client.user?.name ?? null);
  },
});
