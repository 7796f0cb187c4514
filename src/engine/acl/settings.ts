import { anyText, integer, oneOf } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";

export const requirePass = setting({
  name: "requirepass",
  summary: "The password of the default user.",
  kind: anyText,
  default: "",
  isSecret: true,
  isIrreversible: true,
});

export const aclPubsubDefault = setting({
  name: "acl-pubsub-default",
  summary: "Whether a new user may use all channels or none.",
  kind: oneOf("allchannels", "resetchannels"),
  default: "resetchannels",
});

export const certificateUserField = setting({
  name: "tls-auth-clients-user",
  summary:
    "Logs a TLS client in as the user that its certificate names: by its `CN`, or by a `URI` among its other names.",
  kind: oneOf("off", "CN", "URI"),
  default: "off",
});

export const aclLogMaxLen = setting({
  name: "acllog-max-len",
  summary: "How many refusals ACL LOG keeps.",
  kind: integer(0, 2 ** 63),
  default: "128",
});
