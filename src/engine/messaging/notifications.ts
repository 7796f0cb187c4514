import type { Database } from "../../keyspace/database.ts";
import type { KeyspaceObserver } from "../../keyspace/observer.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Bytes } from "../../memory/bytes.ts";
import { SettingError } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import type { ValueType } from "../../types/value.ts";
import type { Engine } from "../engine.ts";
import { PubSub } from "./pubsub.ts";

/** The classes that "A" stands for. */
const ALL_CLASSES = "g$lshzxetda";
const LETTERS = `${ALL_CLASSES}nocKEmSTIV`;

const GENERIC_EVENTS = "del expire persist rename_from rename_to move_from move_to copy_to restore".split(" ");
/** Any other event is in the class of its key's type. */
const CLASS_OF_EVENT = new Map([
  ...GENERIC_EVENTS.map((event): [string, string] => [event, "g"]),
  ["expired", "x"],
  ["evicted", "e"],
  ["new", "n"],
  ["keymiss", "m"],
]);
/** With these, a key that is replaced is "new" before the event and "overwritten" after it. Otherwise "overwritten" leads. */
const ADDING_EVENTS = new Set(["rename_to", "copy_to", "restore"]);

export const notifyKeyspaceEvents = setting<string>({
  name: "notify-keyspace-events",
  summary:
    "Which changes are published, as letters: K, E, S, T, I and V choose the channels, and the others the events.",
  kind: {
    parse(text) {
      const given = text.replaceAll("A", ALL_CLASSES);
      if ([...given].some((letter) => !LETTERS.includes(letter))) {
        throw new SettingError("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
      }
      return [...LETTERS].filter((letter) => given.includes(letter)).join("");
    },
    format: (letters) => letters.replace(ALL_CLASSES, "A"),
  },
  default: "",
});

/** Publishes keyspace events. It observes only while the setting names a channel. */
export class Notifications implements KeyspaceObserver {
  private letters = new Set<string>();
  private tellsOfParts = false;
  private tellsOfReplacements = false;
  private readonly pubsub: PubSub;
  private readonly text = new ByteBuilder();
  private readonly channel = new Bytes();
  private readonly eventName = new Bytes();
  /** These two wait for the event of their change. */
  private changedParts: string[] = [];
  private readonly isOtherTypeByKey = new Map<string, boolean>();

  constructor(private readonly engine: Engine) {
    this.pubsub = engine.service(PubSub);
  }

  configure(letters: string): void {
    this.letters = new Set(letters);
    this.tellsOfParts = /[STIV]/.test(letters);
    this.tellsOfReplacements = /[noc]/.test(letters);
    this.engine.keyspace.setObserving(this, /[KESTIV]/.test(letters));
  }

  storeReplaced(): void {}

  valueReplaced(db: Database, key: Bytes, isOtherType: boolean): void {
    if (this.tellsOfReplacements && this.isHeard(db)) this.isOtherTypeByKey.set(key.toString(), isOtherType);
  }

  partChanged(db: Database, name: Bytes): void {
    if (this.tellsOfParts && this.isHeard(db)) this.changedParts.push(name.toString());
  }

  /** A change that had no event leaves nothing behind for the next. */
  keySettled(_db: Database, key: Bytes): void {
    if (this.changedParts.length > 0) this.changedParts = [];
    if (this.isOtherTypeByKey.size > 0) this.isOtherTypeByKey.delete(key.toString());
  }

  keyEvent(db: Database, key: Bytes, event: string, type: ValueType): void {
    if (!this.isHeard(db)) return;
    const isReplacing = this.isOtherTypeByKey.size > 0;
    if (isReplacing && !ADDING_EVENTS.has(event)) this.publishReplacement(db, key);
    else if (isReplacing && this.letters.has("n") && this.isOtherTypeByKey.has(key.toString()))
      this.publish(db, key, "new");
    const eventClass = CLASS_OF_EVENT.get(event) ?? (type.genericEvents.includes(event) ? "g" : undefined);
    const isWanted = this.letters.has(eventClass ?? type.eventClass);
    if (isWanted) this.publish(db, key, event);
    if (isReplacing) this.publishReplacement(db, key);
    if (this.changedParts.length === 0 || eventClass !== undefined) return;
    if (isWanted) this.publishParts(db, key.toString(), event, this.changedParts);
    this.changedParts = [];
  }

  private isHeard(db: Database): boolean {
    return this.pubsub.subscriberCount > 0 && db.index >= 0;
  }

  private publishReplacement(db: Database, key: Bytes): void {
    const isOtherType = this.isOtherTypeByKey.get(key.toString());
    if (!this.isOtherTypeByKey.delete(key.toString())) return;
    if (this.letters.has("o")) this.publish(db, key, "overwritten");
    if (this.letters.has("c") && isOtherType) this.publish(db, key, "type_changed");
  }

  private publish(db: Database, key: Bytes, event: string): void {
    const { letters, pubsub, text, channel } = this;
    if (letters.has("K")) {
      this.beginChannel("__keyspace@", db);
      text.append(key.block, key.start, key.length);
      const end = text.length;
      text.appendText(event);
      pubsub.publish(channel.point(text.block, 0, end), this.eventName.point(text.block, end, event.length), false);
    }
    if (letters.has("E")) {
      this.beginChannel("__keyevent@", db);
      text.appendText(event);
      pubsub.publish(channel.point(text.block, 0, text.length), key, false);
    }
  }

  private publishParts(db: Database, key: string, event: string, names: readonly string[]): void {
    const { letters } = this;
    const send = (kind: string, subject: string, message: string): void =>
      void this.pubsub.publish(Bytes.from(`__${kind}@${db.index}__:${subject}`), Bytes.from(message), false);
    const list = names.map((name) => `${name.length}:${name}`).join();
    if (letters.has("S")) send("subkeyspace", key, `${event}|${list}`);
    if (letters.has("T")) send("subkeyevent", event, `${key.length}:${key}|${list}`);
    // A line break in the key could not be told from the one after it.
    if (letters.has("I") && !key.includes("\n"))
      for (const name of names) send("subkeyspaceitem", `${key}\n${name}`, event);
    if (letters.has("V")) send("subkeyspaceevent", `${event}|${key}`, list);
  }

  private beginChannel(prefix: string, db: Database): void {
    const { text } = this;
    text.length = 0;
    text.appendText(prefix);
    text.appendText(String(db.index));
    text.appendText("__:");
  }
}
