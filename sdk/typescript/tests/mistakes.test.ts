// A likely mistake is an error that names it, and never a wrong result.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as z from "zod";
import { located } from "../src/guest/stack.js";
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

test("a mistaken sync fails", async () => {
  const child = (data: object) => ConfigMap.named("b", { data });
  const mistakes: [Parameters<typeof harness>[0], RegExp][] = [
    [(_, ctx) => ctx.condition("Up", true, "all is well"), /one CamelCase word/],
    [(it) => void Object.assign(it, { status: { n: Number.NaN } }), /`n` is NaN/],
    [() => child({ at: new Date("soon") }), /`at` is Invalid Date/],
    [(_, ctx) => ctx.httpSend({ name: "a" }, "PUT", "/", { n: 1 / 0 }), /`n` is Infinity/],
    [() => [child({ a: "1" }), child({ a: "2" })], /ConfigMap b .* twice/],
  ];
  for (const [body, cause] of mistakes) {
    await assert.rejects(harness(body).reconcile(subject), cause);
  }
});

test("a child may be repeated as it is, or changed in a later step", async () => {
  const outcome = await harness((_, ctx) => {
    for (const child of [subject, subject]) ctx.apply(child);
    ctx.nextStep();
    return { ...subject, data: { a: null, b: "c" } };
  }).reconcile(subject);
  assert.equal(outcome.actions("apply").length, 3);
});

test("a write after the function has returned fails the pass", async () => {
  let late = () => {};
  const outcome = await harness((_, ctx) => {
    late = () => ctx.apply(subject);
  }).reconcile(subject);
  assert.throws(late, /`await` is missing/);
  assert.match(String(outcome.lateWrite), /`await` is missing/);
});

test("a stack that a hook answers with becomes the author's lines", () => {
  const stack =
    "    at <anonymous> (user.js:4:100)\n    at next (native)\n    at f (user.js:5:1)\n";
  assert.equal(
    located(`answered 500: ${stack}`, "    at g (user.js:9:1)", {
      4: [[1, "src/hook.cjs:5"]],
      5: [[1, "src/app.ts:2"]],
    }),
    "answered 500: (src/hook.cjs:5)\n  called from src/app.ts:2",
  );
});
