/** The small globals that scripts expect and QuickJS lacks. */

import "./locales.ts";
import "./promises.ts";
import { describe, type Level, warnOfRandomness, write } from "./diagnostics.ts";

function shown(value: unknown): string {
  if (value instanceof Error) return describe(value);
  try {
    return typeof value === "object" ? JSON.stringify(value) : String(value);
  } catch {
    return String(value);
  }
}

const printer =
  (level: Level) =>
  (...values: unknown[]) => {
    const line = values.map(shown).join(" ");
    write(level, () => line);
  };

/** These use the UTF-8 that percent-encoding has, so malformed text is an error. */
class TextEncoder {
  encode(text = ""): Uint8Array {
    return Uint8Array.from(unescape(encodeURIComponent(text)), (byte) => byte.charCodeAt(0));
  }
}

class TextDecoder {
  constructor(encoding = "utf-8") {
    if (!/^utf-?8$/i.test(encoding)) throw new RangeError("a plugin can decode only UTF-8");
  }

  decode(bytes: Uint8Array | ArrayBuffer = new Uint8Array()): string {
    const characters = Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte));
    return decodeURIComponent(escape(characters.join(""))).replace(/^\uFEFF/, "");
  }
}

const draw = Math.random;
Math.random = () => {
  warnOfRandomness();
  return draw();
};

// A library's frames would otherwise push the author's out of the stack.
Error.stackTraceLimit = 100;

const crypto = {
  getRandomValues<T extends ArrayBufferView>(array: T): T {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.set(bytes.map(() => Math.random() * 256));
    return array;
  },
  randomUUID: () =>
    "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () =>
      Math.floor(Math.random() * 16).toString(16),
    ),
};

Object.assign(globalThis, {
  console: {
    ...{ debug: printer("debug"), log: printer("info"), info: printer("info") },
    ...{ warn: printer("warn"), error: printer("error") },
  },
  ...{ TextEncoder, TextDecoder, crypto },
});
