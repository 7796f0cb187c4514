import type { Feature } from "../../engine/feature.ts";
import { arop } from "./aggregate.ts";
import { ArrayType } from "./array.ts";
import { argrep } from "./grep.ts";
import * as reads from "./reads.ts";
import * as writes from "./writes.ts";

export const arrays: Feature = { commands: Object.values({ ...reads, ...writes, arop, argrep }), types: [ArrayType] };
