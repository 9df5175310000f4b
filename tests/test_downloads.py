"""Downloads, from a server on this computer that fails as real ones do."""

import gzip
import hashlib
import http.server
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import pytest
import safetensors.numpy

from paddle_course import CourseError
from paddle_course.data import downloads, pretrained
from paddle_course.data.downloads import download
from paddle_course.data.pretrained import pretrained_weights

CONTENT = bytes(range(256)) * 1000
MD5, SHA256 = hashlib.md5(CONTENT).hexdigest(), hashlib.sha256(CONTENT).hexdigest()
REVISION = "a" * 40


class Handler(http.server.BaseHTTPRequestHandler):
    def handle(self):
        """Act as a SOCKS5 proxy too, which serves every host name itself (RFC 1928)."""
        if self.rfile.peek(1).startswith(b"\x05"):
            self.rfile.read(self.rfile.read(2)[1])  # the authentication methods
            self.wfile.write(b"\x05\x00")
            *_, address_type = self.rfile.read(4)
            address_length = self.rfile.read(1)[0] if address_type == 3 else 4  # a name, or IPv4
            self.rfile.read(address_length + 2)
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            self.server.socks_connection_count += 1
        super().handle()

    def do_HEAD(self):
        server = self.server
        server.requests.append((self.command, self.path, self.headers["Range"]))
        server.awake.wait()
        if server.location and self.headers["Accept"] == "application/vnd.xet-fileinfo+json":
            server.errors, server.location = {}, None  # the hub does not redirect a Xet client
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.resumes else 0
        status = 416 if start >= len(server.body) else 206 if start else 200
        self.send_response(404 if "absent" in self.path else server.errors.pop(0, status))
        self.send_header("Content-Length", str(len(server.body) - start))
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", SHA256)
        self.send_header("X-Linked-Size", str(len(CONTENT)))
        if server.encoding:
            self.send_header("Content-Encoding", server.encoding)
        if server.location:
            self.send_header("Location", server.location)
        self.end_headers()
        return start

    def do_GET(self):
        self.wfile.write(self.server.body[self.do_HEAD() :][: self.server.cut_after])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.errors, server.awake = [], {}, threading.Event()
        server.body, server.cut_after, server.resumes = CONTENT, None, True
        server.address = f"http://127.0.0.1:{server.server_port}/"
        server.location, server.encoding, server.socks_connection_count = None, None, 0
        server.awake.set()
        monkeypatch.setitem(downloads.SOURCES, "toy", [(server.address, {"a.gz": MD5})])
        monkeypatch.setattr(downloads, "RETRY_SECONDS", 0)
        monkeypatch.setenv("PADDLE_COURSE_CACHE", "cache")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.awake.set()
        server.shutdown()


def test_several_callers_download_once(server):
    with ThreadPoolExecutor(3) as pool:
        assert {path.read_bytes() for path in pool.map(download, ["toy"] * 3)} == {CONTENT}
    assert len(server.requests) == 1


def test_a_connection_that_keeps_breaking_is_resumed(server):
    server.cut_after, server.errors = 60_000, {0: 503}
    assert download("toy").read_bytes() == CONTENT
    starts = [0, *range(0, len(CONTENT), 60_000)]
    assert [request[2] for request in server.requests] == [f"bytes={n}-" for n in starts]


@pytest.mark.parametrize("resumes", [True, False])
@pytest.mark.parametrize("had", [999, len(CONTENT)])
def test_a_killed_download_goes_on(server, had, resumes):
    server.resumes = resumes
    Path("cache/toy").mkdir(parents=True)
    Path("cache/toy/.a.gz.partial").write_bytes(CONTENT[:had])
    assert download("toy").read_bytes() == CONTENT
    assert server.requests == [("GET", "/a.gz", f"bytes={had}-")]


@pytest.mark.parametrize(
    "fault", [{"body": CONTENT[::-1]}, {"cut_after": 999, "resumes": False}], ids=["wrong", "cut"]
)
def test_a_bad_download_is_not_kept(server, fault):
    vars(server).update(fault)
    with pytest.raises(CourseError, match=r"put the files in cache.toy"):
        download("toy")
    assert not Path("cache/toy/a.gz").exists()
    server.body, server.cut_after = CONTENT, None
    assert download("toy").read_bytes() == CONTENT


def test_the_second_host_is_tried_and_then_remembered(server):
    downloads.SOURCES["toy"].insert(0, (server.address, {"absent.txt": MD5}))
    for _ in range(2):
        assert download("toy") == Path("cache/toy/a.gz")
    assert [request[1] for request in server.requests] == ["/absent.txt"] * 3 + ["/a.gz"]


@pytest.mark.parametrize("is_compressed_by_server", [True, False])
@pytest.mark.parametrize("expected", [CONTENT, gzip.compress(CONTENT)], ids=["plain", "gz"])
def test_gzip_content_encoding_yields_the_original_file(server, expected, is_compressed_by_server):
    downloads.SOURCES["toy"] = [(server.address, {"a": hashlib.md5(expected).hexdigest()})]
    server.body = gzip.compress(expected) if is_compressed_by_server else expected
    server.encoding, server.cut_after = "gzip", len(server.body) // 2 + 1
    assert download("toy").read_bytes() == expected
    assert len(server.requests) == 2
    assert not Path("cache/toy/.a.partial").exists()


@pytest.mark.parametrize(
    "body",
    [gzip.compress(CONTENT[::-1]), gzip.compress(CONTENT)[:-20]],
    ids=["different", "truncated"],
)
def test_corrupt_gzip_response_is_rejected(server, body):
    server.body, server.encoding = body, "gzip"
    with pytest.raises(CourseError, match="MD5 mismatch"):
        download("toy")
    assert not Path("cache/toy/a.gz").exists()


@pytest.fixture
def mirror(server, monkeypatch):
    """HF_ENDPOINT is set after huggingface_hub was imported, as in a running notebook."""
    monkeypatch.setitem(pretrained.PINS, "toy/net", pretrained.Pin(REVISION, len(CONTENT), SHA256))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("hub").resolve()))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setenv("HF_ENDPOINT", server.address)
    return server


def test_weights_are_checked_and_downloaded_once(mirror):
    mirror.body = CONTENT[::-1]
    with pytest.raises(CourseError, match="arrived damaged"):
        pretrained_weights("toy/net", "--net cnn")
    mirror.body, mirror.requests = CONTENT, []
    for _ in range(2):
        assert pretrained_weights("toy/net", "--net cnn").read_bytes() == CONTENT
    fetched = [path for method, path, _ in mirror.requests if method == "GET"]
    assert fetched == [f"/toy/net/resolve/{REVISION}/model.safetensors"]


@pytest.mark.parametrize("folder", [".", "cache"])
def test_on_a_silent_host_weights_can_be_brought_by_hand(mirror, monkeypatch, folder):
    mirror.awake.clear()
    monkeypatch.setattr(pretrained, "CONNECT_SECONDS", 0.2)
    Path("model.safetensors").write_bytes(CONTENT[::-1])
    with pytest.raises(CourseError, match=rf"(?s)HF_ENDPOINT.*{REVISION}.*Use --net cnn"):
        pretrained_weights("toy/net", "--net cnn")
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "model (1).safetensors").write_bytes(CONTENT)
    assert pretrained_weights("toy/net", "--net cnn").read_bytes() == CONTENT


def test_a_silent_storage_host_is_noticed_too(mirror, monkeypatch):
    monkeypatch.setattr(pretrained, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("waits"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mirror.errors = {0: 302}
        mirror.location = f"http://localhost:{silent.getsockname()[1]}/weights"
        with pytest.raises(CourseError, match="Timeout"):
            pretrained_weights("toy/net", "--net cnn")


def test_huge_hub_timeouts_are_capped_and_restored(mirror, monkeypatch):
    settings = {"HF_HUB_ETAG_TIMEOUT": 10**12, "HF_HUB_DOWNLOAD_TIMEOUT": 10**12}
    for name, value in settings.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    assert pretrained_weights("toy/net", "--net cnn").read_bytes() == CONTENT
    assert vars(huggingface_hub.constants).items() >= settings.items()
    assert not huggingface_hub.constants.HF_HUB_DISABLE_XET


def test_gzipped_weights_are_decoded(mirror):
    mirror.body, mirror.encoding = gzip.compress(CONTENT), "gzip"
    assert pretrained_weights("toy/net", "--net cnn").read_bytes() == CONTENT


@pytest.fixture(params=["dataset", "weights"])
def download_toy_file(request, mirror):
    if request.param == "dataset":
        return lambda: download("toy")
    return lambda: pretrained_weights("toy/net", "--net cnn")


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_download_uses_socks_proxy(download_toy_file, server, monkeypatch, scheme):
    proxy_url = f"{scheme}://127.0.0.1:{server.server_port}/"
    monkeypatch.setenv("ALL_PROXY", proxy_url)
    assert download_toy_file().read_bytes() == CONTENT
    assert server.socks_connection_count == len(server.requests)
    assert os.environ["ALL_PROXY"] == proxy_url


@pytest.mark.parametrize("prefix", ["socks5://", "socks4://", "http://", ""])
def test_unusable_proxy_is_named_without_its_password(download_toy_file, monkeypatch, prefix):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(pretrained, "CONNECT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("ALL_PROXY", f"{prefix}learner:secret@{address}")
        start = time.monotonic()
        with pytest.raises(CourseError, match=f"ALL_PROXY={prefix}{address}") as raised:
            download_toy_file()
    assert time.monotonic() - start < 5
    assert "secret" not in str(raised.value)


@pytest.mark.slow
@pytest.mark.parametrize("repository", pretrained.PINS)
def test_the_pinned_weights_can_be_downloaded(repository, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("hub").resolve()))
    path = pretrained_weights(repository, "")
    assert path.is_relative_to(Path("hub").resolve())
    assert len(safetensors.numpy.load_file(path)) > 100
