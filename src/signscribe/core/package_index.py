"""Lists and downloads one project's files from the package sources that pip is configured to use.

A URL can contain a password or a token in any part but its host. So no URL, and no message of the HTTP
library, is ever put in an error, chained to one, or logged.
"""

import logging
import os
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes, urlsplit

import pypi_simple
import requests
import truststore
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth

from signscribe.core.parallel import raise_if_cancelled
from signscribe.core.pip_config import PipConfig

_FIRST_RETRY_DELAY_SECONDS = 0.5
_MAX_RETRY_DELAY_SECONDS = 8.0
_HTTP_LOGGERS = ("urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager")
_FAILURES: tuple[tuple[type[Exception], str, bool], ...] = (
    # The exception's type, its description, and whether a retry can succeed. The first match counts.
    (requests.exceptions.SSLError, "the TLS handshake failed; check pip's cert and client-cert", False),
    (requests.exceptions.ProxyError, "the proxy is unreachable or refused the request", True),
    (requests.Timeout, "the connection timed out", True),
    (requests.ConnectionError, "the connection failed", True),
    (requests.exceptions.ChunkedEncodingError, "the download was cut short", True),
    (requests.exceptions.InvalidJSONError, "the response is not a package index", False),
    (pypi_simple.UnsupportedContentTypeError, "the response is not a package index", False),
    (ValueError, "the URL, the proxy's URL or the response is not valid", False),
    (FileNotFoundError, "the path does not exist", False),
    (OSError, "a file could not be read; check the path, and pip's cert and client-cert", False),
)


class DownloadError(Exception):
    """A failed request. The message contains no credentials."""

    def __init__(self, message: str, is_transient: bool = False) -> None:
        super().__init__(message)
        self.is_transient = is_transient


class _SystemTrustAdapter(HTTPAdapter):
    """Trusts the operating system's certificates as well as the CA bundle, as pip does."""

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host_parameters, pool_options = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify:
            pool_options["ssl_context"] = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return host_parameters, pool_options


@dataclass(frozen=True, repr=False)
class PackageSource:
    """A page or a local directory that lists the files of `project`."""

    location: str
    project: str
    config: PipConfig

    @property
    def label(self) -> str:
        """The host or local path, which is safe to print."""
        if "@" not in self.location and _is_local(self.location):
            return self.location
        with suppress(ValueError):
            url = urlsplit(self.location)
            # An unescaped / or # in a password would make a part of it the host.
            if url.hostname and self.location.count("@") == url.netloc.count("@"):
                return f"{url.hostname}:{url.port}" if url.port else url.hostname
        return "a package source with an unusual URL"

    def list_files(self) -> dict[str, str]:
        """Return the location of each listed file, by file name. Raises `DownloadError`."""
        return self._retry(self._list_files)

    def download_file(self, location: str) -> bytes:
        """Return the content of a file from `list_files`. Raises `DownloadError`."""
        if _is_local(location) and _is_local(self.location):
            return self._retry(lambda: _to_path(location).read_bytes())
        return self._retry(lambda: self._request(location).content)

    def _list_files(self) -> dict[str, str]:
        if _is_local(self.location):
            path = _to_path(self.location)
            if path.suffix == ".whl":
                return {path.name: os.fspath(path)}
            page_path = path / "index.html" if path.is_dir() else path
            if path.is_dir() and not page_path.exists():
                return {file.name: os.fspath(file) for file in path.iterdir()}
            page = pypi_simple.ProjectPage.from_html(self.project, page_path.read_bytes(), page_path.as_uri())
        elif (file_name := _get_file_name(self.location)).endswith(".whl"):
            return {file_name: self.location}
        else:
            response = self._request(self.location, {"Accept": pypi_simple.ACCEPT_ANY})
            page = pypi_simple.ProjectPage.from_response(response, self.project)
        # In a find-links page, a link's text need not be the file name.
        return {
            package.filename
            if package.filename.endswith(".whl")
            else _get_file_name(package.url): package.url
            for package in page.packages
        }

    def _request(self, location: str, headers: dict[str, str] | None = None) -> requests.Response:
        config, url, source_url = self.config, urlsplit(location), urlsplit(self.location)
        auth = None
        is_same_origin = (url.scheme, url.hostname, url.port) == (
            source_url.scheme,
            source_url.hostname,
            source_url.port,
        )
        if source_url.username and is_same_origin:
            auth = HTTPBasicAuth(*map(unquote_to_bytes, (source_url.username, source_url.password or "")))
        is_trusted = not {url.hostname, f"{url.hostname}:{url.port}"}.isdisjoint(config.trusted_hosts)
        with requests.Session() as session, _suppress_http_logs():
            session.mount("https://", _SystemTrustAdapter())
            # These are per request, because environment variables would override the session's.
            response = session.get(
                location,
                headers=headers,
                auth=auth,
                verify=False if is_trusted else config.cert or True,
                cert=config.client_cert,
                proxies=dict.fromkeys(("http", "https"), config.proxy) if config.proxy else None,
                timeout=config.timeout_seconds,
            )
        if not response.ok:
            status = response.status_code
            advice = "; check the credentials" if status in (401, 403, 407) else ""
            raise DownloadError(f"HTTP status {status}{advice}", status >= 500 or status in (408, 429))
        return response

    def _retry[Result](self, action: Callable[[], Result]) -> Result:
        for attempt_index in range(self.config.retry_count + 1):
            raise_if_cancelled()
            try:
                return action()
            except MemoryError:
                raise
            except Exception as error:
                failure = _describe_failure(error)
            if not failure.is_transient or attempt_index == self.config.retry_count:
                break
            time.sleep(min(_FIRST_RETRY_DELAY_SECONDS * 2**attempt_index, _MAX_RETRY_DELAY_SECONDS))
        raise failure  # Outside `except`, so that the library's error is not its `__context__`.


def list_package_sources(project: str, config: PipConfig) -> list[PackageSource]:
    """Return pip's find-links and indexes for `project`, local ones first."""
    locations = [*config.find_links, *(f"{url.rstrip('/')}/{project}/" for url in config.index_urls)]
    locations = sorted(dict.fromkeys(locations), key=lambda location: not _is_local(location))
    return [PackageSource(location, project, config) for location in locations]


def _describe_failure(error: Exception) -> DownloadError:
    if isinstance(error, DownloadError):
        return error
    for error_type, description, is_transient in _FAILURES:
        if isinstance(error, error_type):
            return DownloadError(description, is_transient)
    return DownloadError(f"unexpected {type(error).__name__}")


def _get_file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def _is_local(location: str) -> bool:
    return location.startswith(("file:", "~")) or Path(location).is_absolute() or Path(location).exists()


def _to_path(location: str) -> Path:
    return Path.from_uri(location) if location.startswith("file:") else Path(location).expanduser().absolute()


@contextmanager
def _suppress_http_logs() -> Iterator[None]:
    """Drop urllib3's log records from this thread, which contain each request's path and query."""
    thread_id = threading.get_ident()

    def is_from_other_thread(record: logging.LogRecord) -> bool:
        return record.thread != thread_id

    for name in _HTTP_LOGGERS:
        logging.getLogger(name).addFilter(is_from_other_thread)
    try:
        yield
    finally:
        for name in _HTTP_LOGGERS:
            logging.getLogger(name).removeFilter(is_from_other_thread)
