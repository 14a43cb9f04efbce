// Uses every part of the TypeScript SDK. ../../python is its twin, and both pass the same cases.

import type { Context, KubeObject } from "@trimtab/sdk";
import { customKind, endpoint, Invalid, kind, plugin } from "@trimtab/sdk";
import { ConfigMap, Deployment, Node, Pod, Secret, Service } from "@trimtab/sdk/kinds";
import { composite, webhook } from "@trimtab/sdk/metacontroller";
import * as z from "zod";
import hook from "./hook.cjs";

const app = plugin("scripted", "1");

const Site = customKind("test.example/v1", "Site", {
  spec: z.object({
    pages: z.array(z.string()),
    maxSize: z.int().min(1).default(10),
    tier: z.enum(["gold", "tin"]).default("tin"),
    port: z.union([z.int(), z.string()]).optional(),
    headers: z.record(z.string(), z.string()).default({}),
  }),
  status: z.object({ pageCount: z.int() }),
});

app.sync(Site, { owns: [ConfigMap] }, ({ spec, status }, ctx) => {
  const data = { size: String(spec.maxSize) };
  const pages = spec.pages.map((page) => ConfigMap.named(page, { data }));
  status.pageCount = pages.length;
  const isReady = pages.every((page) => ctx.landed(page));
  ctx.condition("Ready", isReady, "Pages");
  return pages;
});

function act(ctx: Context) {
  const secret = Secret.named("keys");
  ctx.apply(secret);
  const pair = { privateKey: "private", publicKey: "public" };
  ctx.generate(secret, { key: "pin", length: 4, alphabet: "ab" }, pair);
  ctx.create(ConfigMap.named("once"));
  ctx.nextStep();
  ctx.scale(Deployment.named("web"), 3);
  for (const pod of ctx.find(Pod, { fields: "spec.nodeName=a" })) {
    ctx.evict(pod, { gracePeriodSeconds: 5 });
  }
  ctx.patch(ConfigMap.named("other"), [{ op: "add", path: "/data", value: { a: "b" } }]);
  ctx.release(ConfigMap.named("old"));
  ctx.httpSend(service, "PUT", "/a", { b: 1 });
  ctx.after(120_000);
  ctx.event("Acted", "it acted");
  ctx.count("acts", 1, { kind: "all" });
}

/** It is thrown under more of a library's frames than a stack has by default. */
function mistake() {
  let schema: z.ZodType = z.string().transform(decodeURIComponent);
  let value: unknown = "%";
  for (let depth = 0; depth < 12; depth++) [schema, value] = [z.array(schema), [value]];
  return schema.parse(value); // The mistake.
}

const service = endpoint("service", ["GET", "PUT"]);
const SUMMER = new Date("2030-07-01T12:00:00Z");
const PROBES: Record<string, (subject: KubeObject, ctx: Context) => unknown> = {
  act: (_, ctx) => act(ctx),
  mistake,
  invalid: () => Promise.reject(new Invalid("not like this")),
  denied: (_, ctx) => ctx.get(Node, "a"),
  fetch: (_, ctx) => ctx.fetch("https://files.example/a"),
  describe: (_, ctx) => [ctx.describe("", "Pod").plural, ctx.served("Deployment").length],
  zone: () => {
    const clock = { hour: "2-digit", minute: "2-digit", hour12: false } as const;
    return SUMMER.toLocaleTimeString("en-US", { ...clock, timeZone: "Asia/Kolkata" });
  },
  now: () => new Date().getFullYear(),
  log: () => console.warn("logged", 1),
  library: () => [
    new URL("https://bücher.example").host,
    structuredClone(new Map([["a", 1]])).get("a"),
    new TextEncoder().encode("bücher").length,
    new TextDecoder().decode(new TextEncoder().encode("from a file\n")),
  ],
  random: () => Math.random(),
  token: () => crypto.getRandomValues(new Uint8Array(4)).length,
  uuid: () => crypto.randomUUID(),
};

const writes = [
  Secret.grant(["apply", "generate"]),
  ConfigMap.grant(["create", "patch"]),
  Deployment.grant(["scale"]),
  Pod.grant(["evict"]),
];
const Probe = kind("test.example/v1", "Probe");
const declared = { reads: [Pod], writes, endpoints: [service], fetches: true };
app.sync(Probe, declared, async (subject, ctx) => {
  const found = await PROBES[subject.metadata.name]?.(subject, ctx);
  if (found !== undefined) ctx.report(found);
});

app.mutate(Service, { paths: ["/metadata/labels"] }, ({ metadata }) => {
  metadata.labels = { "example.com/team": "none", ...metadata.labels };
});

const teamless = Service.within({ selector: "example.com/team in (none)" });
app.validate(teamless, { name: "no-node-ports" }, ({ spec }, review) => {
  if (spec.type === "NodePort") {
    review.deny("only a team may open a node port", { field: "spec.type" });
  }
});

export default composite(app, {
  parent: kind("test.example/v1", "Shelf"),
  children: [
    [ConfigMap, "InPlace"],
    [Secret, "OnDelete"],
    [Pod, "Recreate"],
  ],
  sync: webhook(hook),
  finalize: webhook(hook),
  adopt: true,
});
