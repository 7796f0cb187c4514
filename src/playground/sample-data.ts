// A small bookshop, with something of each type.
import type { Argument, Merzdb } from "../index.ts";

const BOOKS = [
  ["Moby-Dick", "Herman Melville", 1851, "sea,adventure", "A captain hunts a white whale across the oceans"],
  ["Treasure Island", "Robert Louis Stevenson", 1883, "sea,adventure", "A boy and some pirates go hunting for gold"],
  ["Frankenstein", "Mary Shelley", 1818, "gothic,science", "A student makes a living creature and abandons it"],
  ["Dracula", "Bram Stoker", 1897, "gothic", "A count sails to England, and a few friends hunt him"],
  ["Pride and Prejudice", "Jane Austen", 1813, "romance", "Five sisters, two rich men and a wrong first impression"],
  ["Jane Eyre", "Charlotte Brontë", 1847, "romance,gothic", "A governess learns what the house is hiding"],
  ["The Time Machine", "H. G. Wells", 1895, "science", "An inventor travels to the far future"],
  ["Twenty Thousand Leagues", "Jules Verne", 1870, "sea,science", "Three captives tour the oceans in a submarine"],
  ["The Hound of the Baskervilles", "Arthur Conan Doyle", 1902, "mystery", "A detective hunts a dog on the moor"],
  ["The Moonstone", "Wilkie Collins", 1868, "mystery", "A diamond vanishes on the night of a birthday"],
] as const;

/** CSS's named colours. Each becomes a vector from mid-grey, so that similar colours are neighbours. */
const COLOURS = {
  crimson: 0xdc143c,
  firebrick: 0xb22222,
  tomato: 0xff6347,
  coral: 0xff7f50,
  orange: 0xffa500,
  gold: 0xffd700,
  khaki: 0xf0e68c,
  olive: 0x808000,
  forestgreen: 0x228b22,
  seagreen: 0x2e8b57,
  teal: 0x008080,
  turquoise: 0x40e0d0,
  skyblue: 0x87ceeb,
  royalblue: 0x4169e1,
  navy: 0x000080,
  indigo: 0x4b0082,
  orchid: 0xda70d6,
  hotpink: 0xff69b4,
};

const CUSTOMERS = 40;
const TRAFFIC_EVERY_MS = 400;
const MINUTE_MS = 60_000;

const upTo = (count: number): number[] => Array.from({ length: count }, (_, i) => i + 1);

function orderOf(id: number): object {
  const items = upTo(1 + (id % 3)).map((i) => {
    const book = (id * i) % BOOKS.length;
    return { book: `book:${book + 1}`, title: BOOKS[book][0], price: 6.5 + book, count: i };
  });
  const delivery = { city: ["Lisbon", "Kyoto", "Nairobi", "Lima"][id % 4], express: id % 2 === 0, note: null };
  return { id, customer: `customer:${1 + (id % CUSTOMERS)}`, status: id % 4 ? "paid" : "open", items, delivery };
}

function* sampleCommands(): Generator<Argument[]> {
  const books = "title TEXT WEIGHT 2 author TEXT blurb TEXT genre TAG year NUMERIC SORTABLE";
  yield `FT.CREATE books PREFIX 1 book: SCHEMA ${books}`.split(" ");
  const orders = "$.status AS status TAG $.delivery.city AS city TAG $.items[*].title AS title TEXT";
  yield `FT.CREATE orders ON JSON PREFIX 1 order: SCHEMA ${orders}`.split(" ");
  for (const [i, [title, author, year, genre, blurb]] of BOOKS.entries()) {
    yield ["HSET", `book:${i + 1}`, ...Object.entries({ title, author, year, genre, blurb }).flat()];
    yield ["ZADD", "bestsellers", (year * 7) % 300, title];
    yield ["SADD", "genres", ...genre.split(",")];
    yield ["SET", `cache:page:/books/${i + 1}`, `<h1>${title}</h1>\n${`<p>${blurb}.</p>\n`.repeat(20 + 9 * i)}`];
  }
  for (const id of upTo(CUSTOMERS)) {
    yield ["HSET", `customer:${id}`, "email", `customer${id}@example.com`, "points", (id * 37) % 500];
    yield [
      "SET",
      `session:${(id * 2654435761).toString(36)}`,
      JSON.stringify({ customer: id, basket: [] }),
      "EX",
      300 * id,
    ];
    yield ["BF.ADD", "newsletter:sent", `customer${id}@example.com`];
  }
  for (const id of upTo(24).map((i) => 1000 + i)) {
    yield ["JSON.SET", `order:${id}`, "$", JSON.stringify(orderOf(id))];
    yield ["XADD", "events", "*", "kind", "ordered", "order", id];
    if (id % 4 === 0) yield ["RPUSH", "reminders", `order:${id}`];
  }
  for (const group of ["packing", "billing"]) yield ["XGROUP", "CREATE", "events", group, 0];
  for (const worker of upTo(2))
    yield ["XREADGROUP", "GROUP", "billing", `worker-${worker}`, "COUNT", 3, "STREAMS", "events", ">"];
  for (const [name, rgb] of Object.entries(COLOURS)) {
    const vector = [16, 8, 0].map((shift) => ((rgb >> shift) & 0xff) / 127.5 - 1);
    const attributes = JSON.stringify({ hex: `#${rgb.toString(16).padStart(6, "0")}`, warm: vector[0] > vector[2] });
    yield ["VADD", "colours", "VALUES", 3, ...vector, name, "SETATTR", attributes];
  }
  yield ["TS.CREATE", "visitors", "LABELS", "site", "shop", "unit", "people"];
  const samples = upTo(576).flatMap((i) => {
    const visitors = 120 + 80 * Math.sin((i * Math.PI) / 144) + 15 * Math.sin(i / 5) + ((i * 7919) % 17);
    return ["visitors", Date.now() - (576 - i) * 5 * MINUTE_MS, Math.round(visitors)];
  });
  yield ["TS.MADD", ...samples];
}

export async function loadSampleData(db: Merzdb): Promise<void> {
  for (const command of sampleCommands()) await db.call(...command);
}

/** Gives the charts, Live and Hot keys something to show. It only reads, so a visitor's edits stay. */
export function keepBusy(db: Merzdb): void {
  const visit = (): Promise<unknown> => {
    // The first books are the most wanted, and one that is asked for does not exist.
    const book = 1 + Math.floor(Math.random() ** 2 * (BOOKS.length + 1));
    return Promise.allSettled([
      db.call("GET", `cache:page:/books/${book}`),
      db.call("HGETALL", `book:${book}`),
      db.call("PUBLISH", "views", JSON.stringify({ book })),
    ]);
  };
  setInterval(() => document.hidden || upTo(Math.floor(Math.random() * 4)).map(visit), TRAFFIC_EVERY_MS);
}
