import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, test } from "node:test";
import { FluentRedisVectorStore, Num, RedisVectorStore, Tag } from "@langchain/redis";
import { startMerzdb } from "../../support/servers.ts";
import { addressOf } from "./servers.ts";

// The release of node-redis that the package asks for.
const { createClient } = createRequire(import.meta.resolve("@langchain/redis"))("redis");

/** A text's vector counts its letters. */
const embed = (text: string) => [..."abcdefghijklmnopqrstuvwxyz"].map((letter) => text.split(letter).length - 1);
const embeddings = { embedQuery: async (text) => embed(text), embedDocuments: async (texts) => texts.map(embed) };
const DOCUMENTS = [
  { pageContent: "banana", metadata: { kind: "fruit", price: 1 } },
  { pageContent: "bandana", metadata: { kind: "cloth", price: 9 } },
  { pageContent: "kiwi", metadata: { kind: "fruit", price: 3 } },
];
const textsOf = (documents) => documents.map(({ pageContent }) => pageContent);

const server = await startMerzdb();
const redisClient = await createClient({ socket: addressOf(server) }).connect();
after(async () => {
  await redisClient.disconnect();
  await server.stop();
});

test("RedisVectorStore adds, finds, filters and deletes", async () => {
  const store = await RedisVectorStore.fromDocuments(DOCUMENTS, embeddings, { redisClient, indexName: "plain" });
  const [[best, distance], [second]] = await store.similaritySearchWithScore("banana", 2);
  assert.deepEqual([best.pageContent, best.metadata, distance], ["banana", DOCUMENTS[0].metadata, 0]);
  assert.equal(second.pageContent, "bandana");
  // The package escapes its metadata so that a name and its value are one word.
  assert.deepEqual(textsOf(await store.similaritySearch("bandana", 2, ['"kind":"fruit"'])), ["banana", "kiwi"]);
  await store.addDocuments([{ pageContent: "wiki", metadata: {} }]);
  assert.deepEqual(textsOf(await store.asRetriever(2).invoke("kiwis")).sort(), ["kiwi", "wiki"]);
  await store.delete({ deleteAll: true });
  assert.deepEqual([await store.checkIndexExists(), await redisClient.dbSize()], [false, 0]);
});

test("FluentRedisVectorStore filters by tags and numbers", async () => {
  const customSchema = [
    { name: "kind", type: "tag" },
    { name: "price", type: "numeric" },
  ];
  const store = await FluentRedisVectorStore.fromDocuments(DOCUMENTS, embeddings, {
    redisClient,
    indexName: "fluent",
    customSchema,
  });
  const found = await store.similaritySearch("banana", 3, Tag("kind").eq("fruit").and(Num("price").gt(2)));
  assert.deepEqual(
    found.map(({ pageContent, metadata }) => ({ pageContent, metadata })),
    [DOCUMENTS[2]],
  );
});
