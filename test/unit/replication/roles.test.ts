import assert from "node:assert/strict";
import { test } from "node:test";
import { CLIENT_PORT } from "../../support/simulation/simulation.ts";
import { assertSameDigest, follow, replicationOf, startGroup } from "./support.ts";

test("a promotion resumes everyone, and ends the waits on the old primary", async () => {
  const { clock, nodes, primary, replica, caughtUp } = await startGroup(2);
  await primary.call("SELECT", 5);
  await primary.call("SET", "k", 1);
  const waits = Promise.all([
    assert.rejects(primary.connect().call("BLPOP", "jobs", 0), /UNBLOCKED/),
    assert.rejects(primary.connect().call("WAIT", 3, 0), /UNBLOCKED/),
  ]);
  await clock.run(500);
  await replica.call("REPLICAOF", "NO", "ONE");
  await replica.call("RPUSH", "jobs", "job");
  for (const node of [primary, nodes[2]]) await follow(node, replica);
  await clock.settle(waits);
  await caughtUp(replica);
  await assertSameDigest(replica, primary, nodes[2]);
  assert.deepEqual(replicationOf(replica).replicas.counts, { fullSyncs: 0, resumed: 2, refusedResumes: 0 });
});

test("a write in the transaction that demotes a primary is not kept", async () => {
  const { primary, replica, caughtUp } = await startGroup();
  await replica.call("REPLICAOF", "NO", "ONE");
  for (const line of ["MULTI", "SET k v", `REPLICAOF ${replica.host} ${CLIENT_PORT}`, "EXEC"])
    await primary.call(...line.split(" "));
  await caughtUp(replica);
  assert.equal(await primary.call("DBSIZE"), 0);
});

test("FAILOVER holds writes until the replica has them all, and swaps the roles", async () => {
  const { clock, network, nodes, primary, replica, caughtUp } = await startGroup(2);
  network.block(primary.host, replica.host);
  await primary.call("SET", "k", 1);
  await primary.call("FAILOVER", "TO", replica.host, CLIENT_PORT);
  const late = assert.rejects(primary.connect().call("SET", "k", 2), /READONLY/);
  await clock.run(15_000);
  assert.equal((await primary.info("replication")).master_failover_state, "waiting-for-sync");
  await assert.rejects(primary.call("REPLICAOF", "NO", "ONE"), /while failing over/);
  network.heal();
  await clock.settle(late);
  await replica.call("INCR", "k");
  await caughtUp(replica);
  assert.equal(await nodes[2].call("GET", "k"), "2");
  assert.equal(replicationOf(replica).replicas.counts.fullSyncs, 0);
});

test("a FAILOVER that times out, is aborted or is refused leaves the primary as it was, unless it is forced", async () => {
  const { clock, network, primary, replica, caughtUp } = await startGroup();
  network.block(primary.host, replica.host);
  await primary.call("INCR", "n");
  await primary.call("FAILOVER", "TIMEOUT", 500);
  assert.equal(await primary.call("INCR", "n"), 2);
  await primary.call("FAILOVER");
  await primary.call("FAILOVER", "ABORT");
  assert.equal(await primary.call("INCR", "n"), 3);
  network.heal();
  await replica.call("ACL", "SETUSER", "default", "-psync");
  await primary.call("FAILOVER");
  await clock.run(2000);
  assert.equal(await primary.call("INCR", "n"), 4);
  await replica.call("ACL", "SETUSER", "default", "+psync");
  await caughtUp();

  network.block(primary.host, replica.host);
  await primary.call("INCR", "n");
  await primary.call("FAILOVER", "TO", replica.host, CLIENT_PORT, "FORCE", "TIMEOUT", 500);
  await clock.run(1000);
  assert.equal((await primary.info("replication")).master_failover_state, "failover-in-progress");
  network.heal();
  await caughtUp(replica);
  await assertSameDigest(primary, replica);
});

test("a shutdown waits for a lagging replica, and can be aborted meanwhile", async () => {
  const { clock, network, primary, replica } = await startGroup();
  network.block(primary.host, replica.host);
  await primary.call("SET", "k", 1);
  const aborted = assert.rejects(primary.connect().call("SHUTDOWN"), /Errors trying to SHUTDOWN/);
  await clock.run(2000);
  await primary.call("SHUTDOWN", "ABORT");
  await clock.settle(aborted);
  await primary.call("SET", "k", 2);
  const closing = assert.rejects(primary.connect().call("SHUTDOWN"));
  await clock.run(2000);
  network.heal();
  await clock.settle(closing, 1000);
  assert.equal(await replica.call("GET", "k"), "2");
});

test("a replica sends a client that can follow it to the primary, and lets it read after READONLY", async () => {
  const { clock, primary, replica } = await startGroup();
  const redirect = { message: `REDIRECT ${primary.host}:6379` };
  await assert.rejects(replica.call("READONLY"), /cluster support disabled/);
  await replica.call("CLIENT", "CAPA", "later", "redirect");
  await assert.rejects(replica.call("GET", "k"), redirect);
  await replica.call("READONLY");
  assert.equal(await replica.call("GET", "k"), null);
  await assert.rejects(replica.call("SET", "k", 1), redirect);
  assert.match(String(await replica.call("CLIENT", "LIST", "CAPA", "r")), /^[^\n]* flags=r [^\n]*\n$/);

  const [waiter, writer] = [primary.connect(), primary.connect()];
  for (const each of [waiter, writer]) await each.call("CLIENT", "CAPA", "redirect");
  const refusals = [waiter.call("BLPOP", "list", 0).catch(({ message }) => message)];
  await primary.call("FAILOVER");
  refusals.push(writer.call("SET", "k", 1).catch(({ message }) => message));
  assert.deepEqual(await clock.settle(Promise.all(refusals)), Array(2).fill(`REDIRECT ${replica.host}:6379`));
  assert.equal(await replica.call("SET", "k", 1), "OK");
});
