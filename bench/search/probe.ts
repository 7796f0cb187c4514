// Measures one library in a fresh process, and prints the figures as JSON. Arguments: its name, documents, seconds.
import { fieldsOf, type Product, products, QUESTIONS, type Question, SCHEMA, searchCommand } from "./corpus.ts";

interface Library {
  add(product: Product): unknown;
  /** Finds the ten best documents, and gives the number of matches. */
  search(question: Question): number | Promise<number>;
}

const LIBRARIES: Record<string, () => Promise<Library>> = {
  async merzdb() {
    const { open } = await import(new URL("../../dist/index.js", import.meta.url).href);
    const db = await open();
    await db.call("FT.CREATE", "products", "SCHEMA", ...SCHEMA);
    return {
      add: (product) => db.call("HSET", product.id, ...fieldsOf(product)),
      async search(question) {
        const reply = await db.call(...searchCommand(question));
        return reply.total_results ?? reply[0];
      },
    };
  },

  async Orama() {
    const { create, insert, search } = await import("@orama/orama");
    const db = create({
      schema: { title: "string", body: "string", category: "enum", price: "number" },
      sort: { enabled: false },
    });
    return {
      add: (product) => insert(db, product),
      async search({ words = [], prefix, category, price }) {
        const filters = {
          ...(category && { category: { eq: category } }),
          ...(price && { price: { between: price } }),
        };
        const where = category || price ? filters : undefined;
        return (await search(db, { term: prefix ?? words.join(" "), threshold: 0, where })).count;
      },
    };
  },

  async MiniSearch() {
    const { default: MiniSearch } = await import("minisearch");
    const db = new MiniSearch({
      fields: ["title", "body", "category"],
      storeFields: ["title", "body", "category", "price"],
    });
    return {
      add: (product) => db.add(product),
      search({ words = [], prefix, category, price }) {
        const query = [...words, prefix, category].filter(Boolean).join(" ") || MiniSearch.wildcard;
        const filter = price && ((hit: Record<string, number>) => hit.price >= price[0] && hit.price <= price[1]);
        return db.search(query, { combineWith: "AND", prefix: prefix !== undefined, filter }).length;
      },
    };
  },
};

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function residentBytes(): number {
  globalThis.gc?.();
  return process.memoryUsage.rss();
}

const [name, count, seconds] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])];
const library = await LIBRARIES[name]();
const figures: Record<string, number> = {};

const [idleBytes, startSeconds] = [residentBytes(), cpuSeconds()];
for (const product of products(count)) await library.add(product);
figures["documents added"] = count / (cpuSeconds() - startSeconds);
figures["resident bytes a document"] = (residentBytes() - idleBytes) / count;

// The first pass over all the kinds warms up.
for (const roundSeconds of [seconds / 4, seconds / 4]) {
  for (const [kind, questions] of QUESTIONS) {
    const before = cpuSeconds();
    let asked = 0;
    // A round is so much CPU time, however busy the machine is. Reading that is a system call, so it is done seldom.
    while (cpuSeconds() - before < roundSeconds) {
      for (const end = asked * 1.25 + 1; asked < end; ) await library.search(questions[asked++ % questions.length]);
    }
    figures[kind] = asked / (cpuSeconds() - before);
  }
}
console.log(JSON.stringify(figures));
process.exit();
