import { yesNo } from "../../settings/kinds.ts";
import { inert } from "../../settings/setting.ts";

/** Every command runs on the main thread. */
export const settings = [inert("vset-force-single-threaded-execution", yesNo, "no")];
