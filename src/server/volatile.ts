import type { Feature } from "../engine/feature.ts";
import { anyText, oneOf } from "../settings/kinds.ts";
import { setting } from "../settings/setting.ts";

/** Lets a command line turn persistence off. src/persistence replaces this file. */
export const volatile: Feature = {
  settings: [
    setting({ name: "save", summary: "Snapshot rules.", kind: oneOf(""), default: "" }),
    setting({ name: "appendonly", summary: "The append-only log.", kind: oneOf("no"), default: "no" }),
    setting({ name: "dir", summary: "The data folder.", kind: anyText, default: "." }),
  ],
};
