import type { Client } from "../../engine/client.ts";
import { oneOf } from "../../settings/kinds.ts";
import { type Setting, setting } from "../../settings/setting.ts";

type Access = "no" | "yes" | "local";

function protection(name: string, what: string): Setting<Access> {
  const summary = `Whether clients may ${what}. \`local\` allows it over loopback and Unix sockets.`;
  return setting({ name, summary, kind: oneOf("no", "yes", "local"), default: "no", isFixed: true });
}

export const enableDebugCommand = protection("enable-debug-command", "use DEBUG");
export const enableProtectedConfigs = protection("enable-protected-configs", "change `dbfilename`");
export const enableModuleCommand = protection("enable-module-command", "use MODULE LOAD");

export function isOpenTo(client: Client, access: Setting<Access>): boolean {
  const value = client.engine.config.get(access);
  return value === "yes" || (value === "local" && client.isLocal);
}

/** Whether the engine is the server program's, and not a guest in another's process. */
export class Ownership {
  ownsProcess = false;
}
