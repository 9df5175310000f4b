"""Data sets that are fetched by name: checked, and kept for the next time."""

import gzip
import hashlib
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import filelock

from paddle_course.data.network import call_with_timeout, get_proxy_advice, open_http_client
from paddle_course.errors import CourseError, file_errors
from paddle_course.files import cache_folder, delete_file, replacing
from paddle_course.report.progress import note, progress_bar

if TYPE_CHECKING:
    import httpx

TIMEOUT_SECONDS = 10
RETRY_SECONDS = 1
MAX_FAILURES = 3

# For each name, its hosts in the order in which they are tried: (address, {file: MD5}).
SOURCES = {
    "fashion-mnist": [
        (
            "https://dataset.bj.bcebos.com/fashion_mnist/",
            {
                "train-images-idx3-ubyte.gz": "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
                "train-labels-idx1-ubyte.gz": "25c81989df183df01b3e8a0aad5dffbe",
                "t10k-images-idx3-ubyte.gz": "bef4ecab320f06d8554ea6380940ec79",
                "t10k-labels-idx1-ubyte.gz": "bb300cfdad3c16e7a12a480ee83cd310",
            },
        )
    ],
    "text8": [
        (
            "https://dataset.bj.bcebos.com/word2vec/",
            {"text8.txt": "3bea1919949baf155f99411df5fada7e"},
        ),
        (
            "https://github.com/RaRe-Technologies/gensim-data/releases/download/text8/",
            {"text8.gz": "68799af40b6bda07dfa47a32612e5364"},
        ),
    ],
}


def compute_checksum(file: IO[bytes], algorithm: str) -> str:
    """Return the hexadecimal digest of the rest of `file`, for "md5" or "sha256"."""
    digest = hashlib.new(algorithm, usedforsecurity=False)
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def download(name: str) -> Path:
    """Return the path of the data set's file, or of its directory if it has several files."""
    directory = cache_folder() / name

    def list_missing(files: dict[str, str]) -> list[str]:
        return [file for file in files if not (directory / file).exists()]

    failures = []
    # A host whose files are already cached comes first.
    for base_url, files in sorted(SOURCES[name], key=lambda source: bool(list_missing(source[1]))):
        try:
            for file in list_missing(files):
                _download_file(base_url + file, directory / file, files[file])
        except ConnectionError as error:
            failures.append(f"  {', '.join(list_missing(files))} from {base_url} ({error})")
        else:
            return directory if len(files) > 1 else directory / next(iter(files))
    raise CourseError(
        f"{name} could not be downloaded. {get_proxy_advice()}Try again, or fetch it yourself and "
        f"put the files in {directory}:\n" + ", or\n".join(failures)
    )


def _download_file(url: str, path: Path, md5: str) -> None:
    """Create `path` only once its content matches `md5`. Raise ConnectionError on failure."""
    partial = path.with_name(f".{path.name}.partial")
    with file_errors(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.name}.lock")):
            if path.exists():  # another process downloaded it while this one waited for the lock
                return
            note(f"Downloading {url}")
            try:
                _resume_with_retries(url, partial)
                _save_verified(partial, path, md5)
                return
            except ConnectionError as error:  # an OSError, which file_errors blames on the disk
                failure = error
    raise failure


def _resume_with_retries(url: str, partial: Path) -> None:
    """Complete `partial`. Raise ConnectionError after MAX_FAILURES attempts without progress."""
    import httpx

    failure_count = 0
    partial.touch()
    largest_size = partial.stat().st_size
    with open_http_client(TIMEOUT_SECONDS) as client:
        while True:
            try:
                return _append_missing_bytes(client, url, partial)
            except (httpx.HTTPError, ConnectionError) as error:
                size = partial.stat().st_size
                failure_count += size <= largest_size
                largest_size = max(size, largest_size)
                if failure_count == MAX_FAILURES:
                    raise ConnectionError(str(error) or type(error).__name__) from error
                time.sleep(RETRY_SECONDS)


def _append_missing_bytes(client: "httpx.Client", url: str, partial: Path) -> None:
    import httpx

    headers = {"Range": f"bytes={partial.stat().st_size}-", "Accept-Encoding": "identity"}
    request = client.build_request("GET", url, headers=headers)
    response = call_with_timeout(lambda: client.send(request, stream=True), TIMEOUT_SECONDS)
    with closing(response):
        if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # `partial` is complete
        if not response.is_success:
            raise ConnectionError(f"HTTP {response.status_code}")
        is_resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        size = int(response.headers.get("Content-Length", 0))
        with (
            partial.open("ab" if is_resumed else "wb") as file,
            progress_bar("Downloading", size or None) as bar,
        ):
            for chunk in response.iter_raw():  # undecoded, because Range counts encoded bytes
                bar.update(file.write(chunk))


def _save_verified(partial: Path, path: Path, md5: str) -> None:
    """Move `partial` to `path`, as it is or decompressed, whichever matches `md5`.

    The header "Content-Encoding: gzip" cannot decide that. Some servers send it when they compress
    the response, although asked not to, and others with every .gz file that they send unchanged.
    """
    openers: list[Callable[..., Any]] = [open, gzip.open]
    for open_file in openers:
        with suppress(gzip.BadGzipFile, EOFError, zlib.error), open_file(partial, "rb") as content:
            if compute_checksum(content, "md5") == md5:
                content.seek(0)
                with replacing(path) as file:
                    shutil.copyfileobj(content, file)
                break
    delete_file(partial)
    if not path.exists():
        raise ConnectionError("corrupt file: MD5 mismatch")
