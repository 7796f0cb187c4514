// What a schema says of a VECTOR field, in FT.CREATE, in FT.INFO and in a dump.
import { ReplyError } from "../../../protocol/errors.ts";
import { DamageError } from "../../../rdb/damage.ts";
import type { ModuleInput, ModuleOutput, Reading } from "../../../rdb/module-format.ts";
import { MAX_VECTOR_BYTES } from "../../vectors/arena.ts";
import { ELEMENT_TYPES, type ElementType, FLOAT32, type Metric } from "../../vectors/elements.ts";
import { MAX_M } from "../../vectors/hnsw.ts";
import { type ArgumentReader, badArguments } from "../arguments.ts";
import type { ReportMap } from "../values.ts";

const ALGORITHMS = ["FLAT", "HNSW", "SVS-VAMANA"] as const;
type Algorithm = (typeof ALGORITHMS)[number];

/** In the order of their numbers in a dump. */
const METRICS: readonly Metric[] = ["L2", "IP", "COSINE"];
const AlgorithmCode = { flat: 0, hnsw: 1, tiered: 2, vamana: 3 };
const MULTI_SINCE_VERSION = 21;
const SIZE_SINCE_VERSION = 20;
const LEAN_SINCE_VERSION = 25;
const COMPRESSIONS = ["LVQ8", "LVQ4", "LVQ4X4", "LVQ4X8", "LEANVEC4X8", "LEANVEC8X8"];
const MIN_TRAINING_THRESHOLD = 1024;
const UNKNOWN = "Unknown argument";

export class VectorSettings {
  type: ElementType = FLOAT32;
  dimension = 0;
  metric: Metric = "L2";
  /** Whether a document may have several vectors. */
  isMulti = false;
  m = 16;
  buildEf = 200;
  searchEf = 10;
  /** How far beyond its radius a range query looks, as a share of it. */
  epsilon = 0.01;
  askedCompression = "";

  /** SVS-VAMANA is another kind of graph, and our one graph serves it too. */
  constructor(readonly algorithm: Algorithm) {}

  get sizeBytes(): number {
    return this.dimension * this.type.sizeBytes;
  }
}

type Parameter = (settings: VectorSettings, reader: ArgumentReader, blame: string) => void;

function choice<Item>(
  items: readonly Item[],
  nameOf: (item: Item) => string,
  reader: ArgumentReader,
  blame: string,
): Item {
  const word = reader.text(blame).toUpperCase();
  const item = items.find((each) => nameOf(each) === word);
  if (item === undefined) throw badArguments(blame, UNKNOWN);
  return item;
}

const counting =
  (property: "dimension" | "m" | "buildEf" | "searchEf"): Parameter =>
  (settings, reader, blame) => {
    settings[property] = reader.integer(blame, 1);
  };

/** Redis too only checks these, since storage grows as it is needed. */
const sizeHint =
  (min: number): Parameter =>
  (_settings, reader, blame) =>
    reader.integer(blame, min);

const epsilon: Parameter = (settings, reader, blame) => {
  settings.epsilon = reader.number(blame);
  if (settings.epsilon < 0) throw badArguments(blame, "Value is outside acceptable bounds");
};

/** It asks only to save memory. The vectors are kept whole, as FT.INFO says. */
const compression: Parameter = (settings, reader, blame) => {
  settings.askedCompression = choice(COMPRESSIONS, String, reader, blame);
};

const trainingThreshold: Parameter = (_settings, reader, blame) => {
  if (reader.integer(blame, 1) >= MIN_TRAINING_THRESHOLD) return;
  throw new ReplyError(
    `Invalid TRAINING_THRESHOLD: cannot be lower than DEFAULT_BLOCK_SIZE (${MIN_TRAINING_THRESHOLD})`,
  );
};

const REQUIRED: Record<string, Parameter> = {
  TYPE(settings, reader, blame) {
    settings.type = choice(ELEMENT_TYPES, ({ name }) => name, reader, blame);
  },
  DIM: counting("dimension"),
  DISTANCE_METRIC(settings, reader, blame) {
    settings.metric = choice(METRICS, String, reader, blame);
  },
};

const OPTIONAL: Record<Algorithm, Record<string, Parameter | undefined>> = {
  FLAT: { INITIAL_CAP: sizeHint(0), BLOCK_SIZE: sizeHint(1) },
  HNSW: {
    INITIAL_CAP: sizeHint(0),
    M: counting("m"),
    EF_CONSTRUCTION: counting("buildEf"),
    EF_RUNTIME: counting("searchEf"),
    EPSILON: epsilon,
    RERANK() {
      throw new ReplyError("RERANK is only supported for disk-based vector indexes");
    },
  },
  "SVS-VAMANA": {
    GRAPH_MAX_DEGREE(settings, reader, blame) {
      settings.m = reader.integer(blame, 1) / 2;
    },
    CONSTRUCTION_WINDOW_SIZE: counting("buildEf"),
    SEARCH_WINDOW_SIZE: counting("searchEf"),
    EPSILON: epsilon,
    COMPRESSION: compression,
    REDUCE: sizeHint(1),
    TRAINING_THRESHOLD: trainingThreshold,
  },
};

export function parseVectorSettings(reader: ArgumentReader): VectorSettings {
  const settings = new VectorSettings(choice(ALGORITHMS, String, reader, "vector similarity algorithm"));
  const { algorithm } = settings;
  const count = reader.integer("vector similarity number of parameters");
  if (count % 2 !== 0) {
    throw new ReplyError(`Bad number of arguments for vector similarity index: got ${count} but expected even number`);
  }
  const given = new Set<string>();
  for (let read = 0; read < count; read += 2) {
    if (reader.isDone) throw new ReplyError(`Expected ${count} parameters but got ${read}`);
    const [name, word] = [reader.keyword, reader.text("")];
    const parameter = REQUIRED[name] ?? OPTIONAL[algorithm][name];
    if (parameter === undefined) throw new ReplyError(`Bad arguments for algorithm ${algorithm}: ${word}`);
    parameter(settings, reader, `vector similarity ${algorithm} index \`${name}\``);
    given.add(name);
  }
  const missing = Object.keys(REQUIRED).find((name) => !given.has(name));
  if (missing) {
    throw new ReplyError(
      `Missing mandatory parameter: cannot create ${algorithm} index without specifying ${missing} argument`,
    );
  }
  if (algorithm === "SVS-VAMANA" && !["FLOAT16", "FLOAT32"].includes(settings.type.name)) {
    throw new ReplyError("Not supported data type is given. Expected: FLOAT16, FLOAT32");
  }
  if (given.has("TRAINING_THRESHOLD") && settings.askedCompression === "") {
    throw new ReplyError("TRAINING_THRESHOLD is irrelevant when compression was not requested");
  }
  if (given.has("REDUCE") && !settings.askedCompression.startsWith("LEANVEC")) {
    throw new ReplyError("REDUCE is irrelevant when compression is not of type LeanVec");
  }
  if (settings.m > MAX_M) throw new ReplyError(`Vector index element size is too large: M is limited to ${MAX_M}`);
  if (settings.sizeBytes > MAX_VECTOR_BYTES) {
    throw new ReplyError(
      `Vector index element size ${settings.sizeBytes} exceeded maximum size allowed by server limit which is ${MAX_VECTOR_BYTES}`,
    );
  }
  return settings;
}

export function describeVectorSettings({ algorithm, type, dimension, metric, m, buildEf }: VectorSettings): ReportMap {
  const graphs = {
    FLAT: {},
    HNSW: { M: m, ef_construction: buildEf },
    "SVS-VAMANA": { graph_max_degree: 2 * m, construction_window_size: buildEf, compression: "NO_COMPRESSION" },
  };
  return { algorithm, data_type: type.name, dim: dimension, distance_metric: metric, ...graphs[algorithm] };
}

export function saveVectorSettings(output: ModuleOutput, settings: VectorSettings): void {
  const { algorithm, m, buildEf, searchEf } = settings;
  const shape = [
    ELEMENT_TYPES.indexOf(settings.type),
    settings.dimension,
    METRICS.indexOf(settings.metric),
    +settings.isMulti,
  ];
  const integers = {
    FLAT: [AlgorithmCode.flat, ...shape],
    HNSW: [AlgorithmCode.tiered, AlgorithmCode.hnsw, 0, ...shape, m, buildEf, searchEf],
    "SVS-VAMANA": [AlgorithmCode.tiered, AlgorithmCode.vamana, 0, ...shape, 0, 2 * m, buildEf, 0, searchEf],
  };
  for (const integer of [settings.sizeBytes, ...integers[algorithm]]) output.integer(integer);
  if (algorithm !== "FLAT") output.double(settings.epsilon);
}

export function* loadVectorSettings(input: ModuleInput, version: number): Reading<VectorSettings> {
  const damaged = new DamageError("an index with a VECTOR field that cannot be used");
  if (version >= SIZE_SINCE_VERSION) yield* input.unsigned();
  let code = yield* input.unsigned();
  // A graph is wrapped in a tiered index, with a threshold that we have no use for.
  if (code === AlgorithmCode.tiered) [code] = yield* input.unsigneds(2);
  if (code === AlgorithmCode.tiered || code > AlgorithmCode.vamana) throw damaged;
  const settings = new VectorSettings(code === AlgorithmCode.vamana ? "SVS-VAMANA" : ALGORITHMS[code]);
  const [type, dimension, metric, isMulti] = yield* input.unsigneds(version >= MULTI_SINCE_VERSION ? 4 : 3);
  Object.assign(settings, { type: ELEMENT_TYPES[type], dimension, metric: METRICS[metric], isMulti: Boolean(isMulti) });
  if (!settings.type || !settings.metric || dimension === 0 || settings.sizeBytes > MAX_VECTOR_BYTES) throw damaged;
  const isLean = version >= LEAN_SINCE_VERSION;
  if (!isLean) yield* input.unsigneds(code === AlgorithmCode.flat ? 2 : 1);
  if (code === AlgorithmCode.flat) return settings;
  if (code === AlgorithmCode.hnsw) [settings.m, settings.buildEf, settings.searchEf] = yield* input.unsigneds(3);
  else {
    const [, degree, buildEf, , searchEf] = yield* input.unsigneds(5);
    Object.assign(settings, { m: degree / 2, buildEf, searchEf: searchEf || settings.searchEf });
  }
  if (isLean) settings.epsilon = (yield* input.double()) || settings.epsilon;
  return settings;
}
