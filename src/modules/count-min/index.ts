import type { Feature } from "../../engine/feature.ts";
import * as commands from "./commands.ts";
import { CountMin } from "./sketch.ts";

export const countMin: Feature = { commands: Object.values(commands), types: [CountMin] };
