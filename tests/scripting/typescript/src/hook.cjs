// A Metacontroller webhook, which knows nothing of trimtab.

/** @param {{request: {body: any}}} context */
module.exports = async (context) => {
  const { parent, children, finalizing } = await context.request.body;
  const { title } = parent.spec;
  const books = Object.keys(children["ConfigMap.v1"]).sort();
  /** @type {string[]} */
  const names = finalizing ? books.slice(0, -1) : parent.spec.books;
  /** @type {[string, string, object][]} */
  const bodies = names.map((name) => ["ConfigMap", name, { data: { title } }]);
  if (!finalizing) {
    const container = { name: "reader", image: `reader:${title}` };
    bodies.push(["Secret", "first", { stringData: { title } }]);
    bodies.push(["Pod", "reader", { spec: { containers: [container] } }]);
  }
  const body = {
    status: { books: books.length },
    children: bodies.map(([kind, name, rest]) => {
      return { apiVersion: "v1", kind, metadata: { name }, ...rest };
    }),
    finalized: books.length === 0,
  };
  return { status: 200, body, headers: { "Content-Type": "application/json" } };
};
