// An admission plugin with no SDK, for jco to build with each of its engines.

export const lifecycle = {
  configure() {
    const admits = [{ resources: ["configmaps"], operations: ["CREATE"] }];
    return JSON.stringify({ manifestVersion: 1, name: "plain", version: "1", admits });
  },
};

export const admission = {
  /** @param {string} request */
  admit(request) {
    const { name } = JSON.parse(request).object.metadata;
    if (name === "log") console.log("it has a console");
    if (name === "fetch") fetch("http://127.0.0.1:1/");
    const violation = { rule: "all", severity: "warn", message: `it saw ${name}` };
    return { violations: [violation], auditAnnotations: [] };
  },
};
