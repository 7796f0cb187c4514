// Damages valid schemas, queries, expressions, filters and dumps. `SEED` and `RUNS` choose other and longer runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { LoadedState } from "../../../../src/engine/feature.ts";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { Indexes } from "../../../../src/modules/search/indexing/indexes.ts";
import { savedIndexes } from "../../../../src/modules/search/saved-states.ts";
import { savedGraphs } from "../../../../src/modules/search/vector/saved-graphs.ts";
import { loadState, saveState } from "../../../../src/persistence/rdb/copy-states.ts";
import { DamageError } from "../../../../src/rdb/damage.ts";
import { changed, damaged, HEAD_BYTES } from "../../../support/damage.ts";
import { Random } from "../../../support/random.ts";
import { range, Server } from "../../../support/recording-engine.ts";
import { blobOf } from "../../../support/vectors.ts";
import { bodyOf, payloadOf } from "../sketch/support.ts";
import { utf8 } from "./support.ts";

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 400);

const vectorOf = (id) => blobOf(Float32Array.of(id % 7, id % 5, 1)).toString("latin1");
const listOf = (text) => utf8(text).split(/ ; |\n +/);
/** Backticks keep a word with spaces whole. */
const wordsOf = (line) =>
  line.match(/`[^`]*`|\S+/g).map((word) => word.replaceAll("`", "").replace("BLOB", vectorOf(3)));

const VECTOR = "TYPE FLOAT32 DIM 3 DISTANCE_METRIC";
const SCHEMAS = [
  `ON HASH PREFIX 1 h: FILTER @n>=0 LANGUAGE english LANGUAGE_FIELD l SCORE 0.5 SCORE_FIELD n PAYLOAD_FIELD g STOPWORDS 1 the
   SCHEMA t TEXT WEIGHT 2 PHONETIC dm:en WITHSUFFIXTRIE INDEXEMPTY SORTABLE u TEXT NOSTEM g TAG SEPARATOR , INDEXMISSING
   n NUMERIC SORTABLE p GEO s GEOSHAPE FLAT v VECTOR HNSW 14 ${VECTOR} L2 M 4 EF_CONSTRUCTION 9 EF_RUNTIME 5 EPSILON 0.1`,
  `ON JSON PREFIX 1 j: SCHEMA $.t AS t TEXT $..u AS u TEXT $.g[*] AS g TAG CASESENSITIVE INDEXMISSING SORTABLE
   $.n AS n NUMERIC $.p AS p GEO $.s AS s GEOSHAPE SPHERICAL $.v[*] AS v VECTOR FLAT 8 ${VECTOR} COSINE BLOCK_SIZE 9`,
  `LANGUAGE chinese NOOFFSETS NOFREQS MAXTEXTFIELDS INDEXALL ENABLE SCHEMA t TEXT u TEXT NOINDEX SORTABLE UNF g TAG INDEXEMPTY
   n NUMERIC INDEXMISSING p GEO SORTABLE s GEOSHAPE v VECTOR SVS-VAMANA 8 ${VECTOR} IP GRAPH_MAX_DEGREE 8`,
].map(wordsOf);

const QUERIES =
  listOf(String.raw`* ; hello world ; "hello world" | -tea ~running ; @t|u:(hel* *ld *ell*) ; %helo% %%wrld%%
  w'h?l*' ; @g:{a | b\ c | re*} @n:[(1 +inf] ; @p:[1 2 500 km] ; (hello world)=>{$slop: 1; $inorder: true; $weight: 2}
  @t:(hello)=>{$phonetic: true} ; 你好世界 é ; @n:[$k $k] | @t:$w ; @n>=3 @n!=$k ; ismissing(@g) | @t:"" ; @g:{"b c"}
  @s:[WITHIN $shape] ; -@s:[DISJOINT $shape] ; *=>[KNN $k @v $q EF_RUNTIME 9 AS d] ; @v:[VECTOR_RANGE 9 $q]=>{$yield_distance_as: d}
  (hello @v:[VECTOR_RANGE 5 $q])=>[KNN 3 @v $q HYBRID_POLICY BATCHES BATCH_SIZE 2] ; (-tea)=>[KNN 2 @v $q]=>{$shard_k_ratio: 1}`);
const EXPRESSIONS =
  listOf(`@n * 2 ^ -1 % 3 > 1 && !exists(@g) || @t == "x" ; format("%s-%s", @n, split(@g, ",", " ")) ; @n
  substr(upper(@t), 1, -2) ; timefmt(@n * 1e9, "%F %j %U") ; parsetime("2020-01-02", "%Y-%m-%d") ; geodistance(@p, 1, 2)
  case(contains(@t, "l"), dayofyear(@n), month(@n)) ; to_number(to_str(log(@n))) ; matched_terms(2) ; strlen(lower(@t)) + NULL`);
const FILTERS = listOf(
  String.raw`.n > 1 and not (.t == "a\"é") ; .n in [1, 'x', -2.5e1] || "a" in .g ; .n ** 2 % 3 != null ; !.on`,
);

const PARAMS = "PARAMS 8 q BLOB k 3 w hello shape `POLYGON((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 1 2, 2 2, 1 1))`";
const SEARCHES = [
  "FT.SEARCH INDEX QUERY WITHSCORES EXPLAINSCORE SCORER BM25 WITHPAYLOADS LIMIT 1 5 SLOP 2 INORDER",
  "FT.SEARCH INDEX QUERY HIGHLIGHT FIELDS 1 t TAGS < > SUMMARIZE FIELDS 1 t FRAGS 2 LEN 3 SEPARATOR ~ SCORER TFIDF",
  "FT.SEARCH INDEX QUERY RETURN 4 t $.n AS x SORTBY n DESC WITHSORTKEYS INKEYS 2 h:1 j:1 INFIELDS 1 t EXPANDER SBSTEM",
  "FT.SEARCH INDEX QUERY FILTER n 0 5 GEOFILTER p 1 2 900 km LANGUAGE german NOCONTENT VERBATIM TIMEOUT 100",
  "FT.PROFILE INDEX SEARCH LIMITED QUERY QUERY",
  "FT.EXPLAIN INDEX QUERY",
].map((line) => `${line} ${PARAMS} DIALECT VERSION`);
const AGGREGATIONS = [
  "FT.AGGREGATE INDEX QUERY ADDSCORES LOAD 4 @t @g @n @p APPLY EXPRESSION AS x FILTER EXPRESSION SORTBY 2 @x DESC MAX 3",
  "FT.AGGREGATE INDEX * LOAD 4 t g n p APPLY EXPRESSION AS x GROUPBY 2 @x @g REDUCE QUANTILE 2 @n 0.5 REDUCE TOLIST 1 @x REDUCE STDDEV 1 @x",
  "FT.AGGREGATE INDEX QUERY GROUPBY 1 @g REDUCE FIRST_VALUE 4 @t BY @n DESC AS f REDUCE RANDOM_SAMPLE 2 @n 2 REDUCE COLLECT 6 FIELDS 1 @n LIMIT 0 2",
  "FT.PROFILE INDEX AGGREGATE QUERY QUERY LOAD * LIMIT 1 3",
  "FT.AGGREGATE INDEX QUERY LOAD 1 @__key WITHCURSOR COUNT 50 MAXIDLE 1",
].map((line) => `${line} ${PARAMS} DIALECT VERSION`);
const OTHERS = [
  `FT.HYBRID INDEX SEARCH QUERY YIELD_SCORE_AS a VSIM @v $q KNN 2 K 3 FILTER QUERY COMBINE RRF 4 WINDOW 5 CONSTANT 9 LOAD 1 @n ${PARAMS}`,
  `FT.HYBRID INDEX SEARCH QUERY VSIM @v $q RANGE 2 RADIUS 4 COMBINE LINEAR 4 ALPHA 0.3 BETA 0.7 SORTBY 1 @__score LIMIT 0 3 ${PARAMS}`,
  "FT.SPELLCHECK INDEX QUERY DISTANCE 2 TERMS INCLUDE words",
  "FT.SUGGET titles hel FUZZY MAX 3 WITHSCORES WITHPAYLOADS",
];
const SET_READS = [
  "VSIM set ELE e1 WITHSCORES WITHATTRIBS COUNT 5 EF 9 FILTER CONDITION FILTER-EF 20 EPSILON 0.9",
  "VSIM set VALUES 3 1 2 3 FILTER CONDITION TRUTH",
];

const ODD_WORDS =
  listOf(` ; 0 ; -1 ; 1 ; 2 ; 0.5 ; 4096 ; 2147483648 ; 4294967296 ; 9007199254740993 ; 1e308 ; inf ; -inf ; nan
  constructor ; __proto__ ; @ ; @v ; @s ; @d ; @__score ; $ ; $q ; * ; AS ; SORTABLE ; NOINDEX ; é`);
const PIECES = [...`()[]{}|-~*%@$:;,."'\\!=<> \0\xff`, "=>", ...ODD_WORDS];

function damagedText(random, text) {
  const [at, from] = [random.int(0, text.length), random.int(0, text.length)];
  const added = random.pick(["", random.pick(PIECES), random.pick(PIECES), text.slice(from, from + 12)]);
  const numbered = text.replace(/\d+/g, (digits) => (random.chance(0.5) ? random.pick(ODD_WORDS) : digits));
  return random.chance(0.2) ? numbered : text.slice(0, at) + added + text.slice(at + random.pick([0, 0, 1, 4]));
}

/** Up to two changes, after the first two words. */
function damagedWords(random, valid) {
  const words = [...valid];
  for (let left = random.int(0, 2); left > 0; left--) {
    const at = random.int(2, words.length - 1);
    const added = [[], [random.pick(ODD_WORDS)], [random.pick(valid)], [damagedText(random, words[at] ?? "")]];
    words.splice(at, random.pick([1, 1, 1, 1, 1, 0, 99]), ...random.pick(added));
  }
  return words;
}

function commandOf(random, line, index) {
  const text = (texts) => (random.chance(0.4) ? damagedText(random, random.pick(texts)) : random.pick(texts));
  const joined = (texts, joints) => random.many(1, 2, () => text(texts)).join(random.pick(joints));
  const makers = {
    INDEX: () => index,
    QUERY: () => joined(QUERIES, [" ", " | ", " -", " ~"]),
    EXPRESSION: () => joined(EXPRESSIONS, [" + ", " < ", " || "]),
    CONDITION: () => joined(FILTERS, [" or ", " in "]),
    VERSION: () => String(random.int(1, 4)),
  };
  const words = wordsOf(line).map((word, at, all) => (all[at + 1] === word ? word : (makers[word]?.() ?? word)));
  return random.chance(0.5) ? words : damagedWords(random, words);
}

function write(server, id) {
  const t = utf8(["hello world", "the running tea 你好世界", "", "world of héllo"][id % 4]);
  const fields = {
    t,
    u: "held words",
    n: id,
    p: `${id % 9},2`,
    s: id % 2 ? "POINT(3 4)" : "POLYGON((1 1, 1 5, 5 5, 1 1))",
  };
  const tags = id % 3 ? ["a", "b c", "red"].slice(id % 2) : undefined;
  send(server, [
    "HSET",
    `h:${id}`,
    ...Object.entries(fields).flat(),
    "v",
    vectorOf(id),
    ...(tags ? ["g", tags.join()] : []),
  ]);
  send(server, [
    "JSON.SET",
    `j:${id}`,
    "$",
    JSON.stringify({
      ...fields,
      g: tags,
      v: [
        [id, 1, 2],
        [0, id, 1],
      ],
    }),
  ]);
}

function filled(count = 8) {
  const server = new Server();
  server.call("CONFIG", "SET", "rdbcompression", "no");
  for (let id = 0; id < count; id++) write(server, id);
  return server;
}

/** Tells whether the command was accepted. */
function send(server, words) {
  const reply = server.raw(...words);
  assert.doesNotMatch(reply, /internal error/, JSON.stringify(words));
  server.propagated = "";
  server.events = [];
  return !reply.startsWith("-");
}

/** Most rounds must get past the first check, and some must not. */
function fuzz(name, share, prepare) {
  test(name, (t) => {
    const round = prepare(new Random(SEED));
    const acceptedCount = range(RUNS * share, round).filter(Boolean).length;
    t.diagnostic(`${acceptedCount} of ${RUNS * share} were accepted`);
    assert.ok(acceptedCount > 0 && acceptedCount < RUNS * share);
  });
}

const stateOf = (server) => saveState(savedIndexes, server.engine);

function useIndex(random, server, index) {
  write(server, random.int(0, 9));
  send(server, ["FT.INFO", index]);
  for (const lines of [SEARCHES, AGGREGATIONS]) send(server, commandOf(random, random.pick(lines), index));
  send(server, ["FT.SEARCH", index, "*=>[KNN 2 @v $q]", ...wordsOf(PARAMS), "DIALECT", 2]);
  const saved = stateOf(server);
  savedIndexes.clear(server.engine);
  loadState(savedIndexes, saved)(server.engine);
  send(server, ["FT.INFO", index]);
  savedIndexes.clear(server.engine);
}

fuzz("a damaged query or expression gets an answer or an error", 2, (random) => {
  const server = filled(20);
  for (const [at, schema] of SCHEMAS.entries()) assert.equal(server.call("FT.CREATE", `i${at}`, ...schema), "OK");
  for (const line of [
    "FT.DICTADD words help",
    "FT.SUGADD titles hello 1",
    "FT.SYNUPDATE i0 a hello tea",
    "DEL h:4 j:4",
  ])
    assert.ok(send(server, wordsOf(line)));
  return () => {
    if (random.chance(0.02)) server.raw("HELLO", random.int(2, 3));
    const line = random.pick(random.pick([SEARCHES, SEARCHES, AGGREGATIONS, AGGREGATIONS, OTHERS]));
    return send(server, commandOf(random, line, `i${random.int(0, 2)}`));
  };
});

fuzz("a damaged schema is refused, or works and can be saved and loaded", 0.2, (random) => {
  const server = filled();
  return () => {
    const isAccepted = send(server, damagedWords(random, ["FT.CREATE", "idx", ...random.pick(SCHEMAS)]));
    if (isAccepted) useIndex(random, server, "idx");
    assert.deepEqual(server.call("FT._LIST"), []);
    return isAccepted;
  };
});

fuzz("a damaged definition in a dump is refused, or works and can be saved and loaded", 0.2, (random) => {
  const server = filled();
  const bodies = SCHEMAS.map((schema) => {
    for (const words of [["FT.CREATE", "idx", ...schema], wordsOf("FT.SYNUPDATE idx a hello tea")]) send(server, words);
    const body = `${"\0".repeat(HEAD_BYTES)}${stateOf(server)}\0`;
    savedIndexes.clear(server.engine);
    return body;
  });
  return () => {
    let install: LoadedState;
    try {
      install = loadState(savedIndexes, Bytes.from(damaged(random, random.pick(bodies)).slice(HEAD_BYTES)));
    } catch (error) {
      if (error instanceof DamageError) return false;
      throw error;
    }
    install(server.engine);
    useIndex(random, server, server.call("FT._LIST")[0] ?? "idx");
    return true;
  };
});

test("whatever a saved graph holds, the index has each key's vector once", () => {
  const random = new Random(SEED);
  const server = filled(70);
  const { engine } = server;
  const create = () => server.call("FT.CREATE", "idx", ...SCHEMAS[0]);
  const nearest = () =>
    server.call("FT.SEARCH", "idx", "*=>[KNN 99 @v $q]", ...wordsOf(`${PARAMS} LIMIT 0 0 DIALECT 2`));
  create();
  engine.service(Indexes).complete(engine.service(Indexes).find("idx"));
  const [frozen] = savedGraphs.freeze(engine, engine.memory);
  const piece = String(frozen.nextPiece());
  frozen.release();
  for (let round = 0; round < RUNS / 50; round++) {
    server.call("FT.DROPINDEX", "idx");
    create();
    savedGraphs.install(engine, [Buffer.from(changed(random, changed(random, piece)), "latin1")]);
    engine.service(Indexes).complete(engine.service(Indexes).find("idx"));
    assert.deepEqual(nearest(), [70], `round ${round}`);
  }
});

function withSet(options) {
  const server = filled(0);
  const add = (id) => wordsOf(`VADD set ${options.replace("*", `VALUES 3 ${id} ${id % 3} 1 e${id}`)} M 4`);
  for (let id = 0; id < 12; id++)
    assert.ok(send(server, [...add(id), "SETATTR", `{"n":${id},"t":"a\\u00e9","g":["a",1],"on":true}`]));
  return { server, add };
}

fuzz("a damaged filter or attribute gets an answer or an error", 1, (random) => {
  const { server } = withSet("*");
  const attributes = server.call("VGETATTR", "set", "e1");
  return () => {
    send(server, ["VSETATTR", "set", "e2", damagedText(random, attributes)]);
    return send(server, commandOf(random, random.pick(SET_READS), ""));
  };
});

fuzz("a damaged dump of a vector set is refused whole, or works and can be saved and loaded", 0.3, (random) => {
  const samples = ["*", "* BIN", "REDUCE 2 * NOQUANT"].map(withSet);
  const bodies = samples.map(({ server }) => bodyOf(server.call("DUMP", "set")));
  return () => {
    const at = random.int(0, samples.length - 1);
    const { server, add } = samples[at];
    server.call("DEL", "set");
    const isAccepted = send(server, ["RESTORE", "set", 0, payloadOf(damaged(random, bodies[at]))]);
    assert.equal(server.call("EXISTS", "set"), +isAccepted);
    if (!isAccepted) return false;
    const uses = [
      "VINFO set",
      "VLINKS set e1 WITHSCORES",
      "VEMB set e2",
      "VREM set e3",
      "VREM set e0",
      "VRANGE set - +",
    ];
    for (const words of [...uses.map(wordsOf), add(20), add(1), commandOf(random, SET_READS[0], "")])
      send(server, words);
    assert.equal(server.call("RESTORE", "again", 0, server.call("DUMP", "set"), "REPLACE"), "OK");
    return true;
  };
});
