/** Runs the hooks of a Metacontroller CompositeController. */

import type { Context } from "./context.ts";
import type { Awaitable } from "./controller.ts";
import { Invalid } from "./errors.ts";
import type { Kind } from "./kind.ts";
import { groupKind, type Json, type KubeObject, plain } from "./objects.ts";
import type { Plugin } from "./plugin.ts";

export interface HookRequest {
  parent: KubeObject;
  children: Record<string, Record<string, KubeObject>>;
  related: Record<string, never>;
  finalizing: boolean;
}

export interface HookResponse {
  status?: object;
  children?: KubeObject[];
  resyncAfterSeconds?: number;
  finalized?: boolean;
}

export type Hook = (request: HookRequest) => Awaitable<HookResponse>;
const METHODS = ["OnDelete", "InPlace", "Recreate"] as const;

export interface Composite {
  parent: Kind;
  /** Each kind, with its update method. */
  children: [Kind, (typeof METHODS)[number]][];
  sync: Hook;
  finalize?: Hook;
  /** Takes over a child that exists and has no owner. */
  adopt?: boolean;
  resyncPeriodSeconds?: number;
}

export function composite<Config>(plugin: Plugin<Config>, controller: Composite): Plugin<Config> {
  const { parent, children, sync, finalize, adopt = false, resyncPeriodSeconds = 0 } = controller;
  const methods = new Map(children.map(([kind, method]) => [groupKind(kind), method]));
  const unknown = [...methods.values()].find((method) => !METHODS.includes(method));
  if (unknown) throw new Error(`${unknown} is not supported: use one of ${METHODS.join(", ")}`);
  const owns = children.map(([kind]) => kind);

  async function call(hook: Hook, subject: KubeObject, ctx: Context, finalizing: boolean) {
    const key = ({ metadata: { name, namespace } }: KubeObject) =>
      namespace && !subject.metadata.namespace ? `${namespace}/${name}` : name;
    const left = new Map<string, KubeObject>();
    const observed: HookRequest["children"] = {};
    for (const kind of owns) {
      const owned = ctx.owned(kind);
      const byKey = Object.fromEntries(owned.map((child) => [key(child), plain(child)]));
      observed[`${kind.kind}.${kind.apiVersion}`] = byKey;
      for (const child of owned) left.set(`${groupKind(child)} ${key(child)}`, child);
    }
    const request = { parent: plain(subject), children: observed, related: {}, finalizing };
    const response = await hook(request);
    for (const child of response.children ?? []) {
      const [method, id] = [methods.get(groupKind(child)), `${groupKind(child)} ${key(child)}`];
      if (!method)
        throw new Invalid(`the hook returned a ${child.kind}, which is not in \`children\``);
      const live = left.get(id);
      left.delete(id);
      const update = live?.metadata.deletionTimestamp ? "OnDelete" : method;
      if (!live || update === "InPlace") ctx.apply(child, { adopt });
      else if (update === "Recreate" && ctx.compare(child) === "outdated") ctx.delete(live);
      else ctx.keep(live);
    }
    ctx.nextStep();
    for (const child of left.values()) if (!child.metadata.deletionTimestamp) ctx.delete(child);
    subject.status = { ...response.status };
    // With no status subresource, this very write would raise the generation.
    if (ctx.describe(parent.group, parent.kind).statusVersions.includes(parent.version)) {
      subject.status.observedGeneration = subject.metadata.generation;
    }
    const { resyncAfterSeconds = 0 } = response;
    if (resyncAfterSeconds > 0) ctx.after(resyncAfterSeconds * 1000);
    return response.finalized === true;
  }

  const writes = adopt ? owns.map((kind) => kind.grant(["apply", "adopt"])) : [];
  const declared = { owns, writes, patches: ["/status"], every: resyncPeriodSeconds * 1000 };
  plugin.sync(parent, declared, async (subject, ctx) => {
    await call(sync, subject, ctx, false);
  });
  if (finalize) plugin.finalize(parent, (subject, ctx) => call(finalize, subject, ctx, true));
  return plugin;
}

/** Returns the hook that a module for Metacontroller's Node.js server exports. */
export function webhook(handler: (context: { request: { body: Json } }) => Awaitable<Json>): Hook {
  return async (body) => {
    const response = await handler({ request: { body } });
    if (response.status !== 200) {
      throw new Error(`the hook answered ${response.status}: ${String(response.body)}`);
    }
    return typeof response.body === "string" ? JSON.parse(response.body) : response.body;
  };
}
