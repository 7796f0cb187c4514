import type { SavedState } from "../../engine/feature.ts";
import { Indexes } from "./indexing/indexes.ts";
import { loadList, loadName, loadSchema, SCHEMA_VERSION, saveName, saveSchema } from "./schema/dump.ts";
import { savedGraphs } from "./vector/saved-graphs.ts";

/** An index is made again from its definition and the keys. */
export const savedIndexes: SavedState = {
  name: "ft_index0",
  version: SCHEMA_VERSION,
  isUsed: (engine) => engine.service(Indexes).byName.size > 0,
  save(engine, output) {
    const { byName } = engine.service(Indexes);
    output.integer(byName.size);
    for (const { schema } of byName.values()) saveSchema(output, schema);
  },
  *load(input, version) {
    const schemas = yield* loadList(input, () => loadSchema(input, version));
    return (engine) => {
      const indexes = engine.service(Indexes);
      for (const schema of schemas) if (!indexes.byName.has(schema.name)) indexes.add(schema, true);
    };
  },
  clear: (engine) => engine.service(Indexes).clear(),
  cache: savedGraphs,
};

const BEFORE_KEYS = 1;

export const savedDictionaries: SavedState = {
  name: "scdtype00",
  version: 1,
  isAfterKeys: true,
  isUsed: (engine) => engine.service(Indexes).dictionaries.names.length > 0,
  save(engine, output) {
    const { dictionaries } = engine.service(Indexes);
    output.integer(dictionaries.names.length);
    for (const name of dictionaries.names) {
      const words = dictionaries.wordsOf(name);
      saveName(output, name).integer(words.length);
      for (const word of words) saveName(output, word).double(1);
    }
  },
  *load(input, _version, when) {
    function* loadWord() {
      const word = yield* loadName(input);
      yield* input.double();
      return word;
    }
    function* loadDictionary() {
      return { name: yield* loadName(input), words: yield* loadList(input, loadWord) };
    }
    const loaded = when === BEFORE_KEYS ? [] : yield* loadList(input, loadDictionary);
    return (engine) => {
      for (const { name, words } of loaded) engine.service(Indexes).dictionaries.add(name, words);
    };
  },
  clear: (engine) => engine.service(Indexes).dictionaries.clear(),
};
