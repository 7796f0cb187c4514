// What a user's page or worker would bundle, with its names left where the tests can reach them.
import * as merzdb from "merzdb";
import { encodeCommand, FrameParser } from "../../support/resp.ts";

/** Sends the commands as one pipeline on a new connection, and gives the raw replies. */
function play(db, commands) {
  return new Promise((resolve) => {
    const parser = new FrameParser();
    const replies = [];
    const connection = db.connectRaw({
      onData(bytes) {
        const text = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
        replies.push(...parser.push(text).map(({ raw }) => raw));
        if (replies.length >= commands.length) resolve(replies);
      },
      onClose: () => resolve(replies),
    });
    connection.write(Uint8Array.from(commands.map(encodeCommand).join(""), (char) => char.charCodeAt(0)));
  });
}

// tsx wraps the tests' named functions in a call of `__name`.
Object.assign(globalThis, { merzdb, play, __name: (each) => each });
