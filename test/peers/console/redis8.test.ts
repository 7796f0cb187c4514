import { onEachConsole, useBrowser } from "../../interop/console/browser.ts";
import { redis8Features } from "../../interop/console/redis8.ts";

useBrowser();

onEachConsole("the console", (on) => redis8Features(() => ({ db: on.client, url: on.tool.url })));
