"""What all downloads share: proxy settings, a timeout for connecting, and error messages."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar
from urllib.request import getproxies

from packaging.version import Version

if TYPE_CHECKING:
    import httpx

Value = TypeVar("Value")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
SOCKS_SCHEME = re.compile("^socks(5h?)?://", re.IGNORECASE)
URL_CREDENTIALS = re.compile(r"(?:(?<=://)|^(?!\S*://))\S*@")  # a proxy URL may lack its scheme


@contextmanager
def normalize_socks_proxies() -> Iterator[None]:
    """In this block, give the proxy variables a SOCKS scheme that the installed httpx accepts.

    GNOME exports socks://, which no version accepts. With socks5h:// the proxy resolves host
    names; httpx 0.27 does that too, but accepts only socks5://. The environment is the only way
    to pass a proxy to every version of huggingface_hub.
    """
    import httpx

    scheme = "socks5h://" if Version(httpx.__version__) >= Version("0.28") else "socks5://"
    original_urls = {
        name: url for name, url in os.environ.items() if name.lower() in PROXY_VARIABLES
    }
    os.environ.update({name: SOCKS_SCHEME.sub(scheme, url) for name, url in original_urls.items()})
    try:
        yield
    finally:
        os.environ.update(original_urls)


def open_http_client(timeout_seconds: float) -> "httpx.Client":
    """Return a client that follows redirects. Raise ConnectionError for an unusable proxy."""
    import httpx

    try:
        with normalize_socks_proxies():
            return httpx.Client(timeout=timeout_seconds, follow_redirects=True)
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        raise ConnectionError(format_network_error(error)) from error


def call_with_timeout(send_request: Callable[[], Value], timeout_seconds: float) -> Value:
    """Return `send_request()`. Raise ConnectionError if it fails or exceeds `timeout_seconds`.

    It runs in a separate thread, because a socket timeout covers neither the DNS lookup nor the
    SOCKS handshake, and restarts for each IP address of a host.
    """
    future: Future[Value] = Future()

    def resolve_future() -> None:
        try:
            future.set_result(send_request())
        except Exception as error:  # the HTTP and SOCKS libraries have no common exception class
            future.set_exception(error)

    # An executor's thread would delay the interpreter's exit until the request ends.
    threading.Thread(target=resolve_future, daemon=True).start()
    if not wait([future], timeout_seconds).done:
        raise ConnectionError(f"Timeout: no response in {timeout_seconds:g} s")
    if error := future.exception():
        raise ConnectionError(format_network_error(error)) from error
    return future.result()


def format_network_error(error: BaseException) -> str:
    """Return the class of `error` and the first line of its message, without any password."""
    summary = URL_CREDENTIALS.sub("", str(error).strip().partition("\n")[0])[:200]
    if type(error) is ConnectionError:  # raised in this package, and already formatted
        return summary
    return f"{type(error).__name__}: {summary}".removesuffix(": ")


def get_proxy_advice() -> str:
    """Return a sentence that names the configured proxies, or "" if there are none."""
    settings = [
        f"{scheme.upper()}_PROXY={URL_CREDENTIALS.sub('', url)}"
        for scheme, url in getproxies().items()
        if f"{scheme}_proxy" in PROXY_VARIABLES
    ]
    if not settings:
        return ""
    return (
        f"A proxy is configured ({', '.join(settings)}): check that it is running and is an HTTP "
        "or SOCKS5 proxy, or unset it. "
    )
