import { ValueType } from "../../types/value.ts";
import { vectorSetCodec } from "./codec.ts";
import { type VectorSet, VectorSetValue } from "./set.ts";

export const VectorSetType = new ValueType<VectorSetValue>({
  name: "vectorset",
  createView: (cell) => new VectorSetValue(cell),
  codec: vectorSetCodec,
  isEmpty: (view) => (view.set?.size ?? 0) === 0,
  // The graph is left out, since a replica draws other levels than its primary.
  digest(view, digest) {
    const set = view.set as VectorSet;
    digest.chain(`${set.size} ${set.shape.dimension}`);
    for (let node = 0; node < set.size; node++) {
      digest.xorPart((part) =>
        part.chain(set.graph.vectors.bytesOf(node)).chain(set.nameAt(node)).chain(set.attributesAt(node)),
      );
    }
  },
});
