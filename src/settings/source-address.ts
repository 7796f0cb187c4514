import { anyText } from "./kinds.ts";
import { setting } from "./setting.ts";

export const sourceAddress = setting({
  name: "bind-source-addr",
  summary: "The local address of its links to other servers. Empty leaves that to the system.",
  kind: anyText,
  default: "",
});
