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
const ALL_CLASSES = "g$lshzxetd";
const LETTERS = `${ALL_CLASSES}nKEm`;

const GENERIC_EVENTS = "del expire persist rename_from rename_to move_from move_to copy_to restore".split(" ");
/** Any other event is in the class of its key's type. */
const CLASS_OF_EVENT = new Map([
  ...GENERIC_EVENTS.map((event): [string, string] => [event, "g"]),
  ["expired", "x"],
  ["evicted", "e"],
  ["new", "n"],
  ["keymiss", "m"],
]);

export const notifyKeyspaceEvents = setting<string>({
  name: "notify-keyspace-events",
  summary: "Which changes to keys are published, as letters: K and E choose the channels, and the others the events.",
  kind: {
    parse(text) {
      const given = text.replaceAll("A", ALL_CLASSES);
      if ([...given].some((letter) => !LETTERS.includes(letter))) {
        throw new SettingError("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.");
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
  private readonly pubsub: PubSub;
  private readonly text = new ByteBuilder();
  private readonly channel = new Bytes();
  private readonly eventName = new Bytes();

  constructor(private readonly engine: Engine) {
    this.pubsub = engine.service(PubSub);
  }

  configure(letters: string): void {
    this.letters = new Set(letters);
    this.engine.keyspace.setObserving(this, /[KE]/.test(letters));
  }

  storeReplaced(): void {}

  keyEvent(db: Database, key: Bytes, event: string, type: ValueType): void {
    const { letters, pubsub, text, channel } = this;
    if (pubsub.subscriberCount === 0 || db.index < 0) return;
    if (!letters.has(CLASS_OF_EVENT.get(event) ?? type.eventClass)) return;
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

  private beginChannel(prefix: string, db: Database): void {
    const { text } = this;
    text.length = 0;
    text.appendText(prefix);
    text.appendText(String(db.index));
    text.appendText("__:");
  }
}
