/** Write a trimtab plugin: call `plugin`, and give it a function for each kind of subject. */

export type { Context } from "./context.ts";
export { Denied, Invalid, InvalidQuery, ReadError, Unavailable, UnknownKind } from "./errors.ts";
export type { Artifact, KindInfo, Refusal, Standing } from "./host.ts";
export { Response } from "./host.ts";
export type { Endpoint, Grant, Kind, Resource } from "./kind.ts";
export { customKind, endpoint, kind } from "./kind.ts";
export type { KubeObject, Metadata } from "./objects.ts";
export type { Generated } from "./outcome.ts";
export type { Plugin } from "./plugin.ts";
export { plugin } from "./plugin.ts";
export type { Review } from "./review.ts";
