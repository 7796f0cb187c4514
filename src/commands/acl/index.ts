import { Access } from "../../engine/acl/access.ts";
import { aclLogMaxLen, aclPubsubDefault, requirePass } from "../../engine/acl/settings.ts";
import type { Feature } from "../../engine/feature.ts";
import { RefusalLog } from "./refusal-log.ts";
import * as tools from "./tools.ts";
import * as users from "./users.ts";

export const accessControl: Feature = {
  commands: Object.values({ ...users, ...tools }),
  settings: [requirePass, aclPubsubDefault, aclLogMaxLen],
  info: {
    stats(engine) {
      const { counts } = engine.service(RefusalLog);
      return {
        acl_access_denied_auth: counts.auth,
        acl_access_denied_cmd: counts.command,
        acl_access_denied_key: counts.key,
        acl_access_denied_channel: counts.channel,
      };
    },
  },
  describeClient: ({ user, isInternal }) => user && { fields: { user: isInternal ? "(superuser)" : user.name } },
  hasUser: (engine, name) => engine.service(Access).find(name) !== undefined,
  start(engine) {
    engine.service(Access).hooks.refused.add((refusal) => engine.service(RefusalLog).add(refusal));
  },
};
