/** V8 hashes a longer string by its length alone, so in a Map all keys of one length would collide. */
const PIECE_LENGTH = 16_383;

/** A long text is cut into pieces, and each leads to the next. The last one's node stands for the text. */
class Piece {
  next: Map<string, Piece> | undefined = undefined;
  /** Set while it stands for a key. */
  text: string | undefined = undefined;

  constructor(
    readonly previous?: Piece,
    readonly piece = "",
  ) {}
}

const isLong = (key: unknown): key is string => typeof key === "string" && key.length > PIECE_LENGTH;

/** A Map for keys that users choose, which stays quick however long they are. */
export class TextMap<Key, Value> {
  private readonly byKey = new Map<Key | Piece, Value>();
  private root: Piece | undefined = undefined;

  get size(): number {
    return this.byKey.size;
  }

  get(key: Key): Value | undefined {
    return this.byKey.get(isLong(key) ? this.find(key) : key);
  }

  has(key: Key): boolean {
    return this.byKey.has(isLong(key) ? this.find(key) : key);
  }

  set(key: Key, value: Value): void {
    this.byKey.set(isLong(key) ? this.add(key) : key, value);
  }

  delete(key: Key): boolean {
    if (!isLong(key)) return this.byKey.delete(key);
    let node = this.find(key);
    if (!this.byKey.delete(node)) return false;
    node.text = undefined;
    for (; node.previous && node.text === undefined && !node.next?.size; node = node.previous) {
      node.previous.next?.delete(node.piece);
    }
    return true;
  }

  clear(): void {
    this.byKey.clear();
    this.root = undefined;
  }

  keys(): Key[] {
    return Array.from(this, ([key]) => key);
  }

  values(): IterableIterator<Value> {
    return this.byKey.values();
  }

  *[Symbol.iterator](): Generator<[Key, Value], void> {
    for (const [key, value] of this.byKey) yield [(key instanceof Piece ? key.text : key) as Key, value];
  }

  /** A text that is absent gets a node that is no key. */
  private find(text: string): Piece {
    let node = this.root;
    for (let at = 0; node && at < text.length; at += PIECE_LENGTH) node = node.next?.get(pieceOf(text, at));
    return node ?? new Piece();
  }

  private add(text: string): Piece {
    this.root ??= new Piece();
    let node = this.root;
    for (let at = 0; at < text.length; at += PIECE_LENGTH) {
      const piece = pieceOf(text, at);
      const next: Piece = node.next?.get(piece) ?? new Piece(node, piece);
      node.next = (node.next ?? new Map()).set(piece, next);
      node = next;
    }
    node.text = text;
    return node;
  }
}

const pieceOf = (text: string, at: number): string => text.slice(at, at + PIECE_LENGTH);
