import { ReplyError } from "../../protocol/errors.ts";

/** Names appear in CLIENT LIST, which is split at spaces and lines. */
export function checkClientName(name: string, what = "Client names"): string {
  if (/[^!-~]/.test(name)) throw new ReplyError(`ERR ${what} cannot contain spaces, newlines or special characters.`);
  return name;
}
