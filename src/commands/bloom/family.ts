import { family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";

export const command = family("bf", "bloom");

export const NOT_FOUND = new ReplyError("ERR not found");
