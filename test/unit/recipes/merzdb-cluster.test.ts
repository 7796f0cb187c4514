import { describeOnServers } from "../../recipes/suite.ts";
import { CLUSTER_CLIENTS, startCluster } from "../../recipes/targets.ts";
import { startMerzdb } from "../../support/servers.ts";

describeOnServers("recipes on a merzdb cluster", CLUSTER_CLIENTS, () => startCluster(startMerzdb), true);
