import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { Client, Repository, Schema } from "redis-om";
import { type Server, startMerzdb } from "../../support/servers.ts";

const LISBON = { longitude: -9.14, latitude: 38.72 };
const OSLO = { longitude: 10.75, latitude: 59.91 };
const ALBUMS = {
  fado: { artist: "Amália", title: "Songs of the harbour", year: 1962, genres: ["fado"], isLive: true, place: LISBON },
  jazz: { artist: "Jan G.", title: "Singing winds", year: 1976, genres: ["jazz", "folk"], isLive: false, place: OSLO },
  pop: { artist: "a-ha", title: "Hunting a song", year: 1985, genres: ["pop"], isLive: false, place: OSLO },
};

let server: Server;
let client: Client;
before(async () => {
  server = await startMerzdb();
  client = await new Client().open(`redis://127.0.0.1:${server.port}`);
});
after(async () => {
  await client.close();
  await server.stop();
});

for (const dataStructure of ["JSON", "HASH"] as const) {
  describe(`redis-om on ${dataStructure}`, () => {
    let albums: Repository;
    const idsOf = async (search) => (await search.return.allIds()).sort();
    const where = (field: string) => albums.search().where(field);

    before(async () => {
      const fields = {
        artist: { type: "string" },
        title: { type: "text", sortable: true },
        year: { type: "number", sortable: true },
        genres: { type: "string[]" },
        isLive: { type: "boolean" },
        place: { type: "point" },
        released: { type: "date" },
      } as const;
      albums = new Repository(new Schema(dataStructure, fields, { dataStructure }), client);
      for (const [id, album] of Object.entries(ALBUMS)) {
        await albums.save(id, { ...album, released: new Date(Date.UTC(album.year, 0)) });
      }
      await albums.createIndex();
    });

    it("finds entities by every type of field", async () => {
      assert.deepEqual(await idsOf(where("artist").equals("a-ha")), ["pop"]);
      assert.deepEqual(await idsOf(where("artist").not.equals("Jan G.")), ["fado", "pop"]);
      assert.deepEqual(await idsOf(where("title").matches("song")), ["fado", "pop"]);
      assert.deepEqual(await idsOf(where("title").matchesExactly("singing winds")), ["jazz"]);
      assert.deepEqual(await idsOf(where("title").matches("harbor", { fuzzyMatching: true })), ["fado"]);
      assert.deepEqual(await idsOf(where("year").between(1970, 1990)), ["jazz", "pop"]);
      assert.deepEqual(await idsOf(where("genres").containsOneOf("folk", "fado")), ["fado", "jazz"]);
      assert.deepEqual(await idsOf(where("isLive").is.true().or("year").gt(1980)), ["fado", "pop"]);
      assert.deepEqual(await idsOf(where("released").before(new Date("1970-01-01"))), ["fado"]);
      const nearOslo = where("place").inRadius((circle) => circle.origin(10.7, 59.9).radius(20).kilometers);
      assert.deepEqual(await idsOf(nearOslo.and("year").lt(1980)), ["jazz"]);
    });

    it("sorts, pages, counts and gives whole entities", async () => {
      const [second] = await albums.search().sortDescending("year").return.page(1, 1);
      assert.deepEqual(Object.fromEntries(Object.entries(second)), {
        ...ALBUMS.jazz,
        released: new Date("1976-01-01"),
      });
      assert.equal(await albums.search().return.minId("title"), "pop");
      assert.equal(await albums.search().return.count(), 3);
    });

    it("follows changes, and drops its index", async () => {
      await albums.save({ ...(await albums.fetch("pop")), year: 1955 });
      await albums.remove("fado");
      assert.deepEqual(await idsOf(where("year").lt(1970)), ["pop"]);
      await albums.dropIndex();
      await albums.dropIndex();
      await assert.rejects(albums.search().return.count(), /No such index/);
    });
  });
}
