// Keeps a PodDisruptionBudget beside each Deployment that asks for one and has a pod to spare.

import { plugin } from "@trimtab/sdk";
import { Deployment, PodDisruptionBudget } from "@trimtab/sdk/kinds";
import * as z from "zod";

const Config = z.strictObject({
  maxUnavailable: z.int().min(1, "a budget of 0 would block every drain").default(1),
});

const app = plugin("{{name}}", "0.1.0", Config);

app.sync(Deployment, { owns: [PodDisruptionBudget] }, ({ metadata, spec }, ctx) => {
  if (metadata.labels?.["example.com/budget"] !== "true" || (spec.replicas ?? 1) < 2) {
    // A budget that an earlier pass returned is deleted.
    return;
  }
  return PodDisruptionBudget.named(metadata.name, {
    spec: { maxUnavailable: ctx.config.maxUnavailable, selector: spec.selector },
  });
});

export default app;
