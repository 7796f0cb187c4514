import { describeOnServers } from "../../recipes/suite.ts";
import { STANDALONE_CLIENTS } from "../../recipes/targets.ts";
import { startMerzdb } from "../../support/servers.ts";

describeOnServers("recipes on merzdb", STANDALONE_CLIENTS, async () => [await startMerzdb()], true);
