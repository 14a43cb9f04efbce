// The page of a cluster on which a Pod cannot pull its image, for a user who may not read Secrets.

import { test } from "node:test";
import { open, sees } from "./browser.js";

test("a cause is followed to its Pod, and missing rights are marked", async (t) => {
  const page = await open(t, process.env.TRIMTAB_URL ?? "");
  await page.locator(".card", { hasText: "Bundle" }).click();
  await sees(page, ".cause", "ImagePullBackOff");
  await sees(page, ".notice", "you may not read secrets");
  await sees(page, ".notice", "you may not read events in default");
  await page.getByRole("link", { name: /^Pod / }).click();
  await sees(page, "pre", "reason: ImagePullBackOff");

  await page.getByRole("link", { name: "Policies" }).click();
  await sees(page, ".notice", "forbidden");
});
