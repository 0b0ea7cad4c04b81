"""The forms of pip's find-links setting that are not a package index."""

from test_weights import NEWEST, _isolate_settings, build_wheel, index, load_network, start_index  # noqa: F401


def test_find_links_may_be_the_url_of_a_wheel(index, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", f"{index.url}/{NEWEST}")
    assert load_network() == b"network"


def test_link_text_need_not_be_the_file_name(tmp_path, monkeypatch):
    (tmp_path / NEWEST).write_bytes(build_wheel())
    (tmp_path / "links.html").write_text(f'<a href="{NEWEST}">Download</a>')
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "links.html"))
    assert load_network() == b"network"
