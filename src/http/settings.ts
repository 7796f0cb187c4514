import { anyText, type Kind, SettingError } from "../settings/kinds.ts";
import { setting } from "../settings/setting.ts";

const headerWord: Kind<string> = {
  ...anyText,
  parse(text) {
    if (/^[!-~]*$/.test(text)) return text;
    throw new SettingError("a token is sent in a header, so it must be ASCII without spaces");
  },
};

export const httpToken = setting({
  name: "http-token",
  summary: "The token that each request to the REST API must carry.",
  kind: headerWord,
  default: "",
  isSecret: true,
  isHidden: true,
});

export const httpUser = setting({
  name: "http-user",
  summary: "The ACL user that requests to the REST API run as.",
  kind: anyText,
  default: "default",
});
