import assert from "node:assert/strict";
import { test } from "node:test";
import { Deployment } from "@trimtab/sdk/kinds";
import { Harness } from "@trimtab/sdk/testing";
import app from "./app.ts";

test("the budget follows the configuration", async () => {
  const metadata = { namespace: "shop", labels: { "example.com/budget": "true" } };
  const web = Deployment.named("web", { metadata, spec: { replicas: 3, selector: {} } });
  const outcome = await new Harness(app, { config: { maxUnavailable: 2 } }).reconcile(web);
  assert.equal(outcome.actions("apply")[0]?.object.spec.maxUnavailable, 2);
});
