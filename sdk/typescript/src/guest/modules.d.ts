/** The modules that the component's code imports and that have no types of their own. */

declare module "trimtab:plugin/*";
declare module "core-js-pure/*";
declare module "promise-polyfill";
