"""Reading pip's configuration files and environment variables."""

import os
import sys

import pytest

from signscribe import SignscribeError
from signscribe.core.pip_config import load_pip_config

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses the locations of pip's files on Linux")


@pytest.fixture
def config_files(tmp_path, monkeypatch):
    """The paths of pip's files, from the lowest precedence to the highest. None exists yet."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "global"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    paths = [tmp_path / directory / "pip.conf" for directory in ("global/pip", ".pip", "user/pip", "venv")]
    for path in paths:
        path.parent.mkdir(parents=True)
    return paths


def test_later_files_then_install_section_then_environment_take_precedence(config_files, monkeypatch):
    config_files[0].write_text("[install]\nretries = 7\n")
    for index, path in enumerate(config_files[1:]):
        path.write_text(
            f"[global]\nindex_url = http://index{index}\nretries = 1\n[list]\nindex-url = other\n"
        )
        assert (load_pip_config().index_urls[0], load_pip_config().retry_count) == (f"http://index{index}", 7)
    monkeypatch.setenv("PIP_INDEX_URL", "")
    assert load_pip_config().index_urls[0] == "http://index2"
    monkeypatch.setenv("PIP_INDEX_URL", "http://environment")
    assert load_pip_config().index_urls[0] == "http://environment"


def test_explicit_file_replaces_user_files(config_files, tmp_path, monkeypatch):
    config_files[2].write_text("[global]\nretries = 9\n")
    (tmp_path / "my.conf").write_text(
        "[global]\nindex-url = http://a\nextra-index-url =\n  http://u:p%40@b\n  http://c\ncert = ~/ca.pem\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "my.conf"))
    config = load_pip_config()
    assert config.index_urls == ("http://a", "http://u:p%40@b", "http://c")
    assert (config.cert, config.retry_count != 9) == (str(tmp_path / "ca.pem"), True)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert load_pip_config().index_urls == ("https://pypi.org/simple",)


def test_invalid_file_is_named_but_not_quoted(config_files):
    config_files[2].write_text("index-url = http://user:SECRET@host\n")
    with pytest.raises(SignscribeError, match=r"pip\.conf") as raised:
        load_pip_config()
    assert ("SECRET" in str(raised.value), raised.value.__context__) == (False, None)
