// The import changes prototypes, so this has a file, and thus a process, of its own.

import assert from "node:assert/strict";
import { test } from "node:test";
import "../src/guest/locales.ts";

test("a locale or an option that QuickJS would ignore is refused", () => {
  assert.throws(() => "a10".localeCompare("a2", undefined, { numeric: true }), /no locale/);
  assert.throws(() => (1234.5).toLocaleString("en-US"), /no locale/);
  assert.ok("a".localeCompare("b") < 0);
  assert.equal((1234.5).toLocaleString(), "1234.5");
});
