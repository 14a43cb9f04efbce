// Keeps one record in an outside DNS service for each DNSRecord.

import { type Context, customKind, endpoint, type Metadata, plugin } from "@trimtab/sdk";
import * as z from "zod";

const DNSRecord = customKind("example.com/v1", "DNSRecord", {
  spec: z.object({ host: z.string().min(1), address: z.ipv4() }),
  status: z.object({ id: z.string() }),
  columns: { Host: ".spec.host", Address: ".spec.address" },
});

const dns = endpoint("dns", ["GET", "POST", "PUT", "DELETE"], "/records");
const Records = z.array(z.object({ id: z.string(), host: z.string(), address: z.string() }));
const pathOf = ({ id }: { id: string }) => `/records/${encodeURIComponent(id)}`;
const ownerOf = ({ namespace, name }: Metadata) => `${namespace}.${name}`;

// The service picks a record's id, and a crash could lose that. So records are found by their owner.
function recordsOf(metadata: Metadata, ctx: Context) {
  return Records.parse(ctx.httpGet(dns, `/records?owner=${ownerOf(metadata)}`).json());
}

const app = plugin("dns-records", "0.1.0");

app.sync(DNSRecord, { endpoints: [dns] }, ({ metadata, spec, status }, ctx) => {
  const [record, ...surplus] = recordsOf(metadata, ctx);
  const wanted = { ...spec, owner: ownerOf(metadata) };
  const isCurrent = record?.host === spec.host && record.address === spec.address;
  if (!record) ctx.httpSend(dns, "POST", "/records", wanted);
  else if (!isCurrent) ctx.httpSend(dns, "PUT", pathOf(record), wanted);
  for (const other of surplus) ctx.httpSend(dns, "DELETE", pathOf(other));
  status.id = record?.id;
  ctx.condition("Ready", isCurrent, isCurrent ? "Published" : "Publishing");
});

app.finalize(DNSRecord, ({ metadata }, ctx) => {
  for (const record of recordsOf(metadata, ctx)) ctx.httpSend(dns, "DELETE", pathOf(record));
  return true;
});

export default app;
