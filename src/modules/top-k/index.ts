import type { Feature } from "../../engine/feature.ts";
import * as commands from "./commands.ts";
import { TopK } from "./sketch.ts";

export const topK: Feature = { commands: Object.values(commands), types: [TopK] };
