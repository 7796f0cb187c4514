import { family } from "../../engine/command.ts";

export const command = family("stream", "stream");
