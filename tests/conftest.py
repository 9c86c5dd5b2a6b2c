import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import settings

from helpers import QUICK_METHODS, dataset, simulate

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=QUICK_METHODS)
def method(request):
    return request.param


@pytest.fixture
def cells():
    return simulate()


@pytest.fixture(scope="session")
def kang():
    return dataset("kang_bcells")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path)
        if body is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if len(self.server.requests) <= self.server.cuts else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    """Serves `files` on loopback, cutting the first `cuts` responses short."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as running:
        running.files, running.requests, running.cuts = {}, [], 0
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
