"""Reads the settings with which pip reaches its package indexes. pip itself need not be installed."""

import configparser
import locale
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from signscribe.core.errors import SignscribeError

_DEFAULT_INDEX_URL = "https://pypi.org/simple"
_SECTIONS = ("global", "install")
_TRUE_VALUES = ("y", "yes", "t", "true", "on", "1")


@dataclass(frozen=True, repr=False)  # The URLs can contain credentials.
class PipConfig:
    index_urls: tuple[str, ...]
    find_links: tuple[str, ...]
    trusted_hosts: tuple[str, ...]
    cert: str | None
    client_cert: str | None
    proxy: str | None
    timeout_seconds: float
    retry_count: int


def load_pip_config() -> PipConfig:
    """Return the settings that `pip install` would take from its configuration files and the environment."""
    sections: dict[str, dict[str, str]] = {section: {} for section in _SECTIONS}
    for path in _list_config_files():
        parser = _parse_config_file(path)
        if parser is None:
            raise SignscribeError(f"{path}: this pip configuration file is not valid. Correct it.")
        for section in filter(parser.has_section, _SECTIONS):
            sections[section] |= {_normalize_name(name): value for name, value in parser.items(section)}
    environment = {
        _normalize_name(name[4:]): value for name, value in os.environ.items() if name[:4] == "PIP_"
    }
    # An empty value cancels an earlier file's value for the same section, and is otherwise ignored.
    settings = {
        name: value for layer in (*sections.values(), environment) for name, value in layer.items() if value
    }
    index_urls = (settings.get("index-url", _DEFAULT_INDEX_URL), *settings.get("extra-index-url", "").split())
    try:
        timeout_seconds = float(settings.get("timeout", 30))
        retry_count = max(0, int(settings.get("retries", 3)))
    except ValueError as error:
        raise SignscribeError("pip's settings timeout and retries must be numbers") from error
    return PipConfig(
        index_urls=() if settings.get("no-index", "").lower() in _TRUE_VALUES else index_urls,
        find_links=tuple(settings.get("find-links", "").split()),
        trusted_hosts=tuple(settings.get("trusted-host", "").lower().split()),
        cert=_expand_user(settings.get("cert")),
        client_cert=_expand_user(settings.get("client-cert")),
        proxy=settings.get("proxy"),
        timeout_seconds=timeout_seconds,
        retry_count=retry_count,
    )


def _list_config_files() -> list[Path]:
    """Return pip's global, user, site and explicit files. A later file overrides an earlier one."""
    explicit_file = os.environ.get("PIP_CONFIG_FILE")
    if explicit_file == os.devnull:
        return []
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises for an account without a home)
    locations = platformdirs.PlatformDirs("pip", appauthor=False, roaming=True, multipath=True)
    if sys.platform == "win32":
        global_directories = [locations.site_config_dir]
        user_directories = [home / "pip", locations.user_config_path]
    elif sys.platform == "darwin":
        global_directories = locations.site_data_dir.split(os.pathsep)
        data_directory = locations.user_data_path
        user_directories = [
            home / ".pip",
            data_directory if data_directory.is_dir() else home / ".config/pip",
        ]
    else:
        global_directories = [*locations.site_config_dir.split(os.pathsep), "/etc"]
        user_directories = [home / ".pip", locations.user_config_path]
    explicit_files = [Path(explicit_file)] if explicit_file and Path(explicit_file).exists() else []
    directories: list[str | Path] = [
        *global_directories,
        *([] if explicit_files else user_directories),
        sys.prefix,
    ]
    file_name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    return [*(Path(directory, file_name) for directory in directories), *explicit_files]


def _parse_config_file(path: Path) -> configparser.RawConfigParser | None:
    """Return None for an invalid file. The parser's error quotes the line, which can contain a password."""
    parser = configparser.RawConfigParser()
    try:
        parser.read(path, encoding=locale.getencoding())
    except configparser.Error, UnicodeDecodeError:
        return None
    return parser


def _normalize_name(name: str) -> str:
    name = name.lower().replace("_", "-").removeprefix("--")
    return {"default-timeout": "timeout", "pypi-url": "index-url"}.get(name, name)


def _expand_user(path: str | None) -> str | None:
    return path and os.path.expanduser(path)  # noqa: PTH111 (as above)
