import assert from "node:assert/strict";
import { test } from "node:test";
import { Catalog } from "../../../src/engine/feature.ts";
import { catalog } from "../../../src/features.ts";
import { Bytes } from "../../../src/memory/bytes.ts";

const table = catalog.commands;

test("a name that differs in one letter is never taken for a command that was just found", () => {
  for (const command of table.commands) {
    for (const name of [command.name, command.name.toUpperCase()]) {
      for (let at = 0; at < name.length; at++) {
        assert.equal(table.find(Bytes.from(name)), command);
        assert.equal(table.find(Bytes.from(`${name.slice(0, at)}?${name.slice(at + 1)}`)), undefined);
      }
    }
  }
});

test("a second catalog leaves the first as it was", () => {
  const subcommandsOf = (each) => each.commands.commands.map(({ subcommands }) => subcommands?.map(({ name }) => name));
  const before = subcommandsOf(catalog);
  assert.deepEqual(subcommandsOf(new Catalog(catalog.features)), before);
  assert.deepEqual(subcommandsOf(catalog), before);
});
