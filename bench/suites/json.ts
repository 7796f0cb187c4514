import { bytesEach } from "../memory.ts";
import type { Fill, Measurement, Suite, Workload } from "../suite.ts";
import { between, random, sequence } from "../template.ts";

const SMALL_KEYS = 200_000;
const ORDER_KEYS = 50_000;
const CATALOG_KEYS = 2000;

const user = {
  id: 48213,
  name: "Amelia Okonkwo",
  email: "amelia.okonkwo@example.com",
  city: "Rotterdam",
  active: true,
  visits: 1024,
  balance: 182.75,
  roles: ["editor", "reviewer"],
  joined: "2021-03-14",
};

const item = (index: number): object => ({
  sku: `SKU-${100_000 + index * 7}`,
  title: `Stainless bottle, size ${index % 9}`,
  quantity: 1 + (index % 4),
  price: 4.25 + (index % 90),
  inStock: index % 3 > 0,
});

const items = (count: number): object[] => Array.from({ length: count }, (_, index) => item(index));

const order = {
  orderId: "ord_9f2c41d7b8e3",
  status: "processing",
  createdAt: "2026-11-02T09:41:27.512Z",
  customer: user,
  shipping: { street: "Wijnhaven 107", postcode: "3011 WN", country: "NL", carrier: "PostNL", express: false },
  items: items(5),
  note: "Please leave the parcel with the neighbour at number 109.",
  total: 93.4,
};

// About 200 B, 1 KB, 20 KB and 20 MB.
const [USER, ORDER, CATALOG, LARGE] = [user, order, { items: items(200) }, { items: items(200_000) }].map((document) =>
  JSON.stringify(document),
);

const filled = (prefix: string, count: number, ...command: string[]): Fill[] => [
  { send: [command[0], `${prefix}:${sequence(count)}`, ...command.slice(1)], count },
];
const fields = Object.entries(user).flatMap(([name, value]) => [name, String(value)]);

const onHashes = { preload: filled("hash", SMALL_KEYS, "HSET", ...fields) };
const onStrings = { preload: filled("text", ORDER_KEYS, "SET", ORDER) };
const onUsers = { preload: filled("user", SMALL_KEYS, "JSON.SET", "$", USER) };
const onOrders = { preload: filled("order", ORDER_KEYS, "JSON.SET", "$", ORDER) };
const onCatalogs = { preload: filled("catalog", CATALOG_KEYS, "JSON.SET", "$", CATALOG) };
const loadLarge: Workload["prepare"] = async (server) => {
  const client = await server.connect();
  await client.call("JSON.SET", "large", "$", LARGE, "NX");
  return () => client.close();
};

const aUser = `user:${random(SMALL_KEYS)}`;
const anOrder = `order:${random(ORDER_KEYS)}`;
const aCatalog = `catalog:${random(CATALOG_KEYS)}`;
const catalogItem = `$.items[${between(100, 199)}]`;
const largeItem = `$.items[${between(100_000, 199_999)}]`;
const mustHit = true;

/** The same text as documents, where the server has them, and as strings. */
function memory(size: string, count: number, text: string): Measurement[] {
  const documents = bytesEach(`${size} documents`, count, (keys) => ["JSON.SET", `doc:${sequence(keys)}`, "$", text]);
  const whereKnown: Measurement["measure"] = async (context) => {
    const client = await (await context.start()).connect();
    const [details] = (await client.call("COMMAND", "INFO", "json.set")) as unknown[];
    client.close();
    return details === null ? {} : documents.measure(context);
  };
  return [
    { name: documents.name, measure: whereKnown },
    bytesEach(`${size} strings`, count, (keys) => ["SET", `doc:${sequence(keys)}`, text]),
  ];
}

export default {
  title: "JSON documents at pipeline 16",
  target:
    "2x valkey-json; a field as fast as the peers' HGET and HSET, and 1 KB half as fast as their GET and SET; " +
    "less memory than their strings",
  workloads: [
    { name: "HGET", family: "plain", send: ["HGET", `hash:${random(SMALL_KEYS)}`, "city"], ...onHashes, mustHit },
    { name: "HSET", family: "plain", send: ["HSET", `hash:${random(SMALL_KEYS)}`, "city", "Eindhoven"], ...onHashes },
    { name: "GET 1 KB", family: "plain", send: ["GET", `text:${random(ORDER_KEYS)}`], ...onStrings, mustHit },
    { name: "SET 1 KB", family: "plain", send: ["SET", `text:${random(ORDER_KEYS)}`, ORDER], ...onStrings },
    ...[
      { name: "JSON.GET a field of 200 B", send: ["JSON.GET", aUser, "$.city"], ...onUsers, mustHit },
      { name: "JSON.SET a field of 200 B", send: ["JSON.SET", aUser, "$.city", '"Eindhoven"'], ...onUsers, mustHit },
      { name: "JSON.NUMINCRBY in 200 B", send: ["JSON.NUMINCRBY", aUser, "$.visits", 1], ...onUsers },
      {
        name: "JSON.MERGE into 200 B",
        send: ["JSON.MERGE", aUser, "$", '{"city":"Delft","active":false}'],
        ...onUsers,
      },
      { name: "JSON.GET 1 KB", send: ["JSON.GET", anOrder], ...onOrders, mustHit },
      { name: "JSON.SET 1 KB", send: ["JSON.SET", anOrder, "$", ORDER], ...onOrders },
      { name: "JSON.GET by filter in 1 KB", send: ["JSON.GET", anOrder, "$.items[?(@.price>6)].sku"], ...onOrders },
      {
        name: "JSON.GET a field of 20 KB",
        send: ["JSON.GET", aCatalog, `${catalogItem}.price`],
        ...onCatalogs,
        mustHit,
      },
      {
        name: "JSON.SET a field of 20 KB",
        send: ["JSON.SET", aCatalog, `${catalogItem}.price`, "7.5"],
        ...onCatalogs,
        mustHit,
      },
      {
        name: "JSON.GET a field of 20 MB",
        send: ["JSON.GET", "large", `${largeItem}.price`],
        prepare: loadLarge,
        mustHit,
      },
      {
        name: "JSON.SET a field of 20 MB",
        send: ["JSON.SET", "large", `${largeItem}.price`, "7.5"],
        prepare: loadLarge,
        mustHit,
      },
      {
        name: "JSON.ARRAPPEND and ARRPOP in 20 MB",
        send: [
          ["JSON.ARRAPPEND", "large", "$.items", JSON.stringify(item(1))],
          ["JSON.ARRPOP", "large", "$.items"],
        ],
        prepare: loadLarge,
      },
    ].map((workload) => ({ ...workload, family: "JSON" })),
  ],
  measurements: [
    ...memory("200 B", 500_000, USER),
    ...memory("1 KB", 200_000, ORDER),
    ...memory("20 KB", 10_000, CATALOG),
  ],
} satisfies Suite;
