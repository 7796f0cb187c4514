import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import net from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import tls from "node:tls";
import { catalog } from "../../../src/features.ts";
import { readCommandLine } from "../../../src/server/command-line.ts";
import { decryptIntoSharedBuffer, trySharedRead } from "../../../src/server/shared-read.ts";
import { Config } from "../../../src/settings/config.ts";
import { outgoingTlsOptions } from "../../../src/tls/options.ts";
import { Authority } from "../../support/certificates.ts";
import { Client, connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { freePort } from "../../support/ports.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";

const authority = new Authority();
const stranger = new Authority();
const member = authority.issue("member");
const outsider = stranger.issue("outsider");
const ca = authority.own.cert;

async function started(t, args = [], start = startMerzdb) {
  const port = await freePort();
  const server = await start([...authority.serverArguments(port), ...args]);
  t.after(() => server.stop());
  const open = (options) => connect({ port, tls: { ca, ...options } });
  const answers = (options) =>
    open(options)
      .then((client) => client.call("PING").finally(() => client.close()))
      .then(
        (reply) => reply === "PONG",
        () => false,
      );
  return { port, server, open, answers, admin: await server.connect() };
}

for (const [name, start] of Object.entries({ merzdb: startMerzdb, Redis: startRedis })) {
  test(`${name} checks client certificates as tls-auth-clients says`, async (t) => {
    const { admin, answers } = await started(t, [], start);
    const outcomes = () => Promise.all([member, outsider, {}].map(answers));
    assert.deepEqual(await outcomes(), [true, false, false]);
    await admin.call("CONFIG", "SET", "tls-auth-clients", "optional");
    assert.deepEqual(await outcomes(), [true, false, true]);
    await admin.call("CONFIG", "SET", "tls-auth-clients", "no");
    assert.deepEqual(await outcomes(), [true, true, true]);
  });
}

test("redis-cli, large values, long pipelines and half-closed connections work over TLS", async (t) => {
  const { port, open } = await started(t);
  const files = ["--cacert", authority.own.certPath, "--cert", member.certPath, "--key", member.keyPath];
  assert.equal(String(execFileSync("redis-cli", ["--tls", "-p", String(port), ...files, "PING"])), "PONG\n");
  const client = await open(member);
  const value = "0123456789".repeat(300_000);
  await client.call("SET", "k", value);
  const replies = await client.pipeline([["GET", "k"], ...Array(20_000).fill(["INCR", "n"])]);
  assert.ok(replies[0].raw.includes(value));
  assert.equal(replies.at(-1).raw, ":20000\r\n");
  client.socket.end("INCR n\r\n");
  assert.equal(await client.read(), 20_001);
});

test("a TLS socket reads into the shared buffer, from the bytes that come with its handshake to its end", async (t) => {
  await trySharedRead();
  const sent = Buffer.from(Array.from({ length: 100_000 }, (_, index) => index).join());
  const server = tls.createServer(authority.issue("server")).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const chunks = [];
  const ended = new Promise((resolve) => {
    server.on("secureConnection", (socket) => {
      decryptIntoSharedBuffer(socket, ({ bytes }, length) => chunks.push(Buffer.from(bytes.subarray(0, length))));
      socket.on("end", resolve).resume();
    });
  });
  tls.connect({ host: "127.0.0.1", port: server.address().port, ca }).end(sent).resume();
  await ended;
  assert.ok(Buffer.concat(chunks).equals(sent));
});

test("plain text and silence on the TLS port harm nobody, and do not delay a shutdown", async (t) => {
  const { port, server, answers, admin } = await started(t);
  const [plain, silent] = [1, 2].map(() => net.connect(port, "127.0.0.1").on("error", () => {}));
  t.after(() => silent.destroy());
  plain.resume().write("SET k v\r\n");
  await new Promise((resolve) => plain.on("close", resolve));
  assert.equal(await admin.call("DBSIZE"), 0);
  assert.ok(await answers(member));
  assert.equal(await server.kill("SIGTERM"), 0);
});

test("versions, ciphers and resumption follow the settings", async (t) => {
  const { admin, open, answers } = await started(t, ["--tls-protocols", "TLSv1.3"]);
  const old = { ...member, maxVersion: "TLSv1.2" };
  assert.equal(await answers(old), false);
  const [cipher, suite] = ["ECDHE-ECDSA-CHACHA20-POLY1305", "TLS_CHACHA20_POLY1305_SHA256"];
  await admin.call("CONFIG", "SET", "tls-protocols", "", "tls-ciphers", cipher, "tls-ciphersuites", suite);
  assert.equal((await open(old)).socket.getCipher().name, cipher);
  assert.equal((await open(member)).socket.getCipher().name, suite);
  const resumes = async () => {
    const session = (await open(old)).socket.getSession();
    const client = await open({ ...old, session });
    await client.call("PING");
    return client.socket.isSessionReused();
  };
  assert.equal(await resumes(), true);
  await admin.call("CONFIG", "SET", "tls-session-caching", "no");
  assert.equal(await resumes(), false);
});

test("certificates change without a restart, and a bad change keeps the old ones", async (t) => {
  const { admin, open } = await started(t);
  const earlier = await open(member);
  const nameShown = async () => (await open(member)).socket.getPeerCertificate().subject.CN;
  const next = authority.issue("next");
  await assert.rejects(admin.call("CONFIG", "SET", "tls-cert-file", next.certPath), /key values mismatch/);
  await assert.rejects(admin.call("CONFIG", "SET", "tls-key-file", "missing"), /tls-key-file: ENOENT/);
  await assert.rejects(admin.call("CONFIG", "SET", "tls-ca-cert-file", ""), /needs an authority/);
  await assert.rejects(admin.call("CONFIG", "SET", "tls-ca-cert-file", next.keyPath), /needs an authority/);
  assert.equal(await nameShown(), "server");
  await admin.call("CONFIG", "SET", "tls-cert-file", next.certPath, "tls-key-file", next.keyPath);
  assert.equal(await nameShown(), "next");
  assert.equal(await earlier.call("PING"), "PONG");
});

test("an encrypted key, a folder of authorities and files saved on Windows are read", async (t) => {
  const { admin, answers } = await started(t);
  const { certPath, keyPath } = authority.issue("locked");
  const lockedPath = join(authority.folder, "locked.pem");
  execFileSync("openssl", ["pkey", "-in", keyPath, "-aes256", "-passout", "pass:secret", "-out", lockedPath]);
  for (const path of [certPath, lockedPath]) {
    writeFileSync(path, `\ufeff${readFileSync(path, "utf8").replaceAll("\n", "\r\n")}`);
  }
  const change = ["CONFIG", "SET", "tls-cert-file", certPath, "tls-key-file", lockedPath];
  await assert.rejects(admin.call(...change), /Unable to configure TLS/);
  await admin.call(...change, "tls-key-file-pass", "secret", "tls-ca-cert-dir", stranger.folder);
  assert.deepEqual(await Promise.all([member, outsider].map(answers)), [true, true]);
});

test("TLS without its files stops the start", async () => {
  await assert.rejects(startMerzdb(["--tls-port", await freePort()]), /TLS needs tls-cert-file/);
});

test("the outgoing options reach Redis, and trust no other authority", async (t) => {
  const { port } = await started(t, [], startRedis);
  const dial = async (...args) => {
    const config = new Config(catalog.settingsByName);
    config.load(readCommandLine([...stranger.serverArguments(1), ...args].map(String)).directives);
    const socket = tls.connect({ host: "127.0.0.1", port, ...outgoingTlsOptions(config) });
    await once(socket, "secureConnect");
    return new Client(socket).call("PING");
  };
  const identity = ["--tls-client-cert-file", member.certPath, "--tls-client-key-file", member.keyPath];
  assert.equal(await dial(...identity, "--tls-ca-cert-file", authority.own.certPath), "PONG");
  await assert.rejects(dial(...identity), /certificate/);
});

test("a certificate logs its client in as the user that it names, if that one is on", async (t) => {
  const { open, admin } = await started(t, ["--tls-auth-clients-user", "CN", "--tls-auth-clients", "optional"]);
  const whoIs = async (identity) => {
    const client = await open(identity);
    return client.raw("ACL", "WHOAMI").finally(() => client.close());
  };
  await admin.call("CONFIG", "SET", "requirepass", "secret");
  await admin.call("ACL", "SETUSER", "member", "on", ">unknown", "+@all");
  assert.equal(await whoIs(member), "$6\r\nmember\r\n");
  assert.match(await whoIs({}), /^-NOAUTH/);
  await admin.call("ACL", "SETUSER", "member", "off");
  assert.match(await whoIs(member), /^-NOAUTH/);
  assert.match(await admin.raw("ACL", "LOG"), /tls-cert/);
  assert.match(await admin.raw("INFO", "stats"), /acl_access_denied_tls_cert:1/);
  await admin.call("ACL", "SETUSER", "member", "on");
  await admin.call("ACL", "SETUSER", "spiffe://test/app", "on", "+@all");
  await admin.call("CONFIG", "SET", "tls-auth-clients-user", "URI");
  assert.equal(await whoIs(member), "$17\r\nspiffe://test/app\r\n");
  await admin.call("CONFIG", "SET", "tls-auth-clients", "no");
  assert.match(await whoIs(stranger.issue("member")), /^-NOAUTH/);
});

test("tls-auto-reload-interval takes a renewed certificate into use", async (t) => {
  const renewing = new Authority();
  const port = await freePort();
  const args = [...renewing.serverArguments(port), "--tls-auth-clients", "no", "--tls-auto-reload-interval", 1];
  const server = await startMerzdb(args);
  t.after(() => server.stop());
  const renewed = new X509Certificate(renewing.issue("server").cert);
  await eventually(async () => {
    const socket = tls.connect({ host: "127.0.0.1", port, ca: renewing.own.cert });
    await once(socket, "secureConnect");
    const { serialNumber } = socket.getPeerCertificate();
    socket.destroy();
    assert.equal(serialNumber, renewed.serialNumber);
  });
});
