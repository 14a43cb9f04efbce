"""A Metacontroller webhook, which knows nothing of trimtab."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Controller(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        spec, books = request["parent"]["spec"], request["children"]["ConfigMap.v1"]
        title = spec["title"]
        names = sorted(books)[:-1] if self.path == "/finalize" else spec["books"]
        bodies = [("ConfigMap", name, {"data": {"title": title}}) for name in names]
        if not request["finalizing"]:
            container = {"name": "reader", "image": f"reader:{title}"}
            bodies.append(("Secret", "first", {"stringData": {"title": title}}))
            bodies.append(("Pod", "reader", {"spec": {"containers": [container]}}))
        children = [
            {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **body}
            for kind, name, body in bodies
        ]
        answer = {"status": {"books": len(books)}, "children": children, "finalized": not books}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


HTTPServer(("127.0.0.1", 8080), Controller).serve_forever()
