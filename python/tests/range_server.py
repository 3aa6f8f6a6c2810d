"""Serves the current folder to this machine, with the range requests that GDAL needs, and prints its port."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = Path(Path(self.path).name)
        if not path.is_file():
            self.send_error(404)
            return
        whole = path.read_bytes()
        first, last = self.headers.get("Range", f"bytes=0-{len(whole)}").removeprefix("bytes=").split("-")
        part = whole[int(first) : int(last) + 1]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", str(len(part)))
        self.send_header("Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(whole)}")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(part)

    def do_HEAD(self):
        self.do_GET()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
