import URL from "core-js-pure/stable/url/index.js";
import URLSearchParams from "core-js-pure/stable/url-search-params/index.js";
import { forgetDraws } from "./diagnostics.ts";

Object.assign(globalThis, { URL, URLSearchParams });
forgetDraws();
