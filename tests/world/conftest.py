import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="package")
def server():
    """A loopback mirror of `files`. It refuses the first `busy` requests; `cut` ends them early."""
    state = SimpleNamespace(files={}, cut=False, asked=[], busy=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(name := self.path.lstrip("/"))
            if len(state.asked) <= state.busy:
                self.send_error(503)
                return
            if name not in state.files:
                self.send_error(404)
                return
            content = state.files[name]
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if state.cut else content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        state.address = f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield state
        http.shutdown()


@pytest.fixture(autouse=True)
def mirror(server, tmp_path, monkeypatch):
    """Every test here gets an empty cache, and can download from the loopback mirror alone."""
    server.files, server.cut, server.asked, server.busy = {}, False, [], 0
    monkeypatch.setenv("POISONSIM_CACHE", str(tmp_path / "it's [a] caché"))
    monkeypatch.setenv("POISONSIM_MIRROR", server.address)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("sim.world.sources.download.RETRIES", 0)  # each waits a second or more
    return server


@pytest.fixture(scope="session")
def rows():
    """Generated (user, item, half-star rating) rows from two tastes, with 40% missing."""
    rng = np.random.default_rng(0)
    liking = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 30))
    stars = np.clip(np.rint(6 + 1.5 * liking), 1, 10) / 2
    seen = np.argwhere(rng.random(stars.shape) < 0.6)
    return [(str(user + 1), str(item + 1), float(stars[user, item])) for user, item in seen]
