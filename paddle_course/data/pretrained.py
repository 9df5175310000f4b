"""Pretrained weights from Hugging Face, pinned to one revision and one hash."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import huggingface_hub as hub
from huggingface_hub import constants

from paddle_course.data.downloads import compute_checksum
from paddle_course.data.network import (
    call_with_timeout,
    format_network_error,
    get_proxy_advice,
    normalize_socks_proxies,
    open_http_client,
)
from paddle_course.errors import CourseError, file_errors
from paddle_course.files import cache_folder
from paddle_course.report.progress import note

with warnings.catch_warnings():  # the hub's progress bar warns in a notebook without ipywidgets
    warnings.filterwarnings("ignore", "IProgress not found")
    import tqdm.auto  # noqa: F401

FILE = "model.safetensors"
CONNECT_SECONDS = 12
MAX_TIMEOUT_SECONDS = 24 * 60 * 60  # a socket raises OverflowError from about 25 days


class Pin(NamedTuple):
    revision: str
    size: int
    sha256: str


PINS = {
    "timm/resnet18.a1_in1k": Pin(
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        46_807_446,
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "timm/mobilenetv4_conv_small.e2400_r224_in1k": Pin(
        "331fb803779522b685cf942e15f914fb6741c1eb",
        15_223_016,
        "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
    ),
}


def pretrained_weights(repository: str, otherwise: str) -> Path:
    """The safetensors file of one of `PINS`, downloaded once.

    A file that the user fetched by hand is known by its hash, so it may have any name.
    `otherwise` is the option that needs no download, for the message when there is no network.
    """
    pin = PINS[repository]
    cached = hub.try_to_load_from_cache(repository, FILE, revision=pin.revision)
    candidates = [Path(cached)] if isinstance(cached, str) else []
    for directory in (cache_folder(), Path.cwd()):
        candidates += directory.glob("*.safetensors")
    for path in candidates:
        if _matches_pin(path, pin):
            return path

    try:
        path = _download_weights(repository, pin, force=isinstance(cached, str))
    except Exception as error:  # the failures come from several HTTP libraries
        cause = format_network_error(error)
        raise CourseError(_format_advice(repository, cause, otherwise)) from error
    if not _matches_pin(path, pin):
        cause = "the file arrived damaged: SHA-256 mismatch"
        raise CourseError(_format_advice(repository, cause, otherwise))
    return path


def _matches_pin(path: Path, pin: Pin) -> bool:
    if not path.is_file() or path.stat().st_size != pin.size:
        return False
    with file_errors(path), path.open("rb") as file:
        return compute_checksum(file, "sha256") == pin.sha256


def _download_weights(repository: str, pin: Pin, force: bool) -> Path:
    # The library reads HF_ENDPOINT only when it is imported, which is too early for a notebook.
    mirror = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    url = hub.hf_hub_url(repository, FILE, revision=pin.revision, endpoint=mirror)
    with normalize_socks_proxies(), _configure_hub():
        # If a host is blocked, hf_hub_download retries for more than a minute.
        call_with_timeout(lambda: _probe_hosts(url), CONNECT_SECONDS)
        note(f"Downloading {repository} ({pin.size / 1e6:.0f} MB). This is needed only once.")
        file = hub.hf_hub_download(
            repository,
            FILE,
            revision=pin.revision,
            endpoint=mirror,
            token=False,
            force_download=force,
        )
    return Path(file)


@contextmanager
def _configure_hub() -> Iterator[None]:
    """Override, in this block, the huggingface_hub settings that no argument can override."""
    # With Xet on, the hub does not name the storage host, and the download bypasses a mirror.
    overrides: dict[str, int] = {"HF_HUB_DISABLE_XET": True}
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        overrides[name] = min(getattr(constants, name), MAX_TIMEOUT_SECONDS)
    original_settings = {name: getattr(constants, name) for name in overrides}
    if hasattr(hub, "close_session"):  # from 1.0, a shared client reads the proxy variables once
        hub.close_session()
    vars(constants).update(overrides)
    try:
        yield
    finally:
        vars(constants).update(original_settings)


def _probe_hosts(url: str) -> None:
    """Raise unless both the hub and the storage host that it redirects `url` to respond."""
    location = hub.get_hf_file_metadata(url, token=False, timeout=CONNECT_SECONDS).location
    if urlsplit(location).netloc != urlsplit(url).netloc:
        with open_http_client(CONNECT_SECONDS) as client:
            client.head(location)  # any status code shows that the host is reachable


def _format_advice(repository: str, cause: str, otherwise: str) -> str:
    address = f"https://huggingface.co/{repository}/resolve/{PINS[repository].revision}/{FILE}"
    source = os.environ.get("HF_ENDPOINT") or "Hugging Face"
    return (
        f"The weights {repository} could not be downloaded from {source} ({cause}). "
        f"{get_proxy_advice()}Do one of these, and try again:\n"
        "  1. Use a mirror: set the environment variable HF_ENDPOINT. In Python or a notebook:\n"
        '     import os; os.environ["HF_ENDPOINT"] = "https://hf-mirror.com"\n'
        f"  2. Fetch this file on any computer, and put it in {Path.cwd()} or {cache_folder()}:\n"
        f"     {address}\n"
        f"  3. Use {otherwise}, which needs no download."
    )
