// A likely mistake is an error that names it, and never a wrong result.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as z from "zod";
import { plugin } from "../src/index.ts";
import { ConfigMap } from "../src/kinds.ts";
import type { Json } from "../src/objects.ts";
import { schemaOf } from "../src/schema.ts";
import { Harness } from "../src/testing.ts";

const subject = ConfigMap.named("a");
const harness = (body: (subject: Json, ctx: Json) => Json) =>
  new Harness(
    plugin("a", "1")
      .sync(ConfigMap, {}, body)
      .finalize(ConfigMap, body)
      .validate(ConfigMap, {}, body),
  );

test("a condition takes the status of another, and no other text", async () => {
  const setting = (status: string) =>
    harness((_, ctx) => ctx.condition("Up", status, "Copied")).reconcile(subject);
  assert.match(JSON.stringify((await setting("False")).steps), /"status":"False"/);
  await assert.rejects(setting("no"), /true, false, null/);
});

test("a validator that answers and a finalizer that does not both fail", async () => {
  await assert.rejects(harness(() => false).admit(subject), /review.deny/);
  await assert.rejects(
    harness(() => undefined).reconcile(subject, { leaving: true }),
    /must return true/,
  );
});

test("a pattern whose flags a CRD would lose is refused", () => {
  assert.throws(() => schemaOf(z.object({ host: z.string().regex(/^[a-z]+$/i) })), /flags/);
  assert.equal(schemaOf(z.string().regex(/^a$/u)).pattern, "^a$");
});
