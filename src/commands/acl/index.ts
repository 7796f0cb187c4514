import { Access } from "../../engine/acl/access.ts";
import { aclLogMaxLen, aclPubsubDefault, certificateUserField, requirePass } from "../../engine/acl/settings.ts";
import type { Feature } from "../../engine/feature.ts";
import { RefusalLog } from "./refusal-log.ts";
import * as tools from "./tools.ts";
import * as users from "./users.ts";

export const accessControl: Feature = {
  commands: Object.values({ ...users, ...tools }),
  settings: [requirePass, aclPubsubDefault, aclLogMaxLen, certificateUserField],
  info: {
    stats(engine) {
      const { counts } = engine.service(RefusalLog);
      return {
        acl_access_denied_auth: counts.auth,
        acl_access_denied_cmd: counts.command,
        acl_access_denied_key: counts.key,
        acl_access_denied_channel: counts.channel,
        acl_access_denied_tls_cert: counts["tls-cert"],
      };
    },
  },
  describeClient: ({ user, isInternal }) => user && { fields: { user: isInternal ? "(superuser)" : user.name } },
  start(engine) {
    engine.service(Access).hooks.refused.add((refusal) => engine.service(RefusalLog).add(refusal));
  },
};
