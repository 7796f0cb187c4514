import { describeOnServers } from "../../recipes/suite.ts";
import { CLUSTER_CLIENTS, STANDALONE_CLIENTS, startCluster } from "../../recipes/targets.ts";
import { startRedis } from "../../support/servers.ts";

describeOnServers("recipes on Redis", STANDALONE_CLIENTS, async () => [await startRedis()], false);
describeOnServers("recipes on a Redis cluster", CLUSTER_CLIENTS, () => startCluster(startRedis), false);
