import structuredClone from "core-js-pure/stable/structured-clone.js";
import { forgetDraws } from "./diagnostics.ts";

Object.assign(globalThis, { structuredClone });
forgetDraws();
