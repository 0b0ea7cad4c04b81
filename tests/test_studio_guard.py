"""Whom the studio answers, what it lets them reach, and how much it takes."""

import http.client
import shutil
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import httpx
import pytest
from helpers import command
from starlette.requests import HTTPConnection
from studio_helpers import serving
from websockets.exceptions import InvalidStatus

from signscribe.studio import limits
from signscribe.studio.guard import Access

FRIEND, OTHER = "http://localhost:3000", "http://other.example"


@pytest.fixture(scope="module")
def served(tmp_path_factory, video):
    outside = tmp_path_factory.mktemp("outside")
    shutil.copy(video, outside / "secret.mp4")
    (workspace := outside / "workspace").mkdir()
    (workspace / "link.mp4").symlink_to(outside / "secret.mp4")
    (workspace / "folder").symlink_to(outside)
    with serving(workspace, "--allow-origin", f"{FRIEND}/") as served:
        yield served


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"},
        {"Origin": OTHER},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_change(served, headers):
    assert served.api.get("corpus", headers=headers).status_code == 403
    assert served.api.put("corpus/prompts", json=["A"], headers=headers).status_code == 403
    assert served.api.get("corpus").json()["prompts"] == []


def test_origins_are_checked_on_websockets_and_allowed_by_name(served):
    with pytest.raises(InvalidStatus, match="403"):
        served.socket("track", origin=OTHER).recv()
    for origin in (served.url, FRIEND):
        with served.socket("track", origin=origin) as socket:
            assert "rate" in socket.recv()
    assert (
        served.api.get("corpus", headers={"Origin": FRIEND}).headers["access-control-allow-origin"] == FRIEND
    )
    assert (
        "frame-ancestors 'none'" in httpx.get(served.url, trust_env=False).headers["content-security-policy"]
    )
    assert "one site" in command("serve", served.workspace, "--port", 0, "--allow-origin", "*").stderr


def test_workspace_routes_need_the_generated_token(served):
    assert served.printed == f"{served.url}/?token={served.token}"
    paths = served.anonymous_api.get(f"{served.url}/openapi.json").json()["paths"]
    open_routes = [
        (method, path)
        for path, methods in paths.items()
        for method in methods
        if served.anonymous_api.request(method, served.url + path).status_code != 401
    ]
    assert open_routes == [("post", "/api/transcribe")]
    with served.socket("stream") as socket:
        assert "no model yet" in socket.recv()
    response = served.anonymous_api.get("corpus", headers={"Origin": FRIEND})
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (401, FRIEND)
    assert served.anonymous_api.get("corpus", params={"token": served.token}).status_code == 200
    assert "set-cookie" not in served.anonymous_api.get(served.printed).headers


@pytest.mark.parametrize(("token", "is_loopback"), [("x" * 16, True), (None, False)])
def test_own_token_or_public_address_closes_recognition(token, is_loopback):
    access = Access.from_options(token, [], is_loopback)
    for path in ("/api/transcribe", "/api/stream", "/api/track"):
        scope = {"type": "http", "path": path, "headers": [(b"host", b"localhost")], "query_string": b""}
        with pytest.raises(limits.Refusal, match="needs the studio's token"):
            access.check(HTTPConnection(scope))


def test_another_address_needs_the_token(tmp_path):
    with serving(tmp_path, "--host", "0.0.0.0") as served:
        assert served.anonymous_api.get("corpus", params={"token": "é" + served.token}).status_code == 401
        with pytest.raises(InvalidStatus, match="401"):
            served.socket("track").recv()
        assert served.api.get("corpus", headers={"Host": "laptop.example"}).status_code == 200
        assert served.api.get("corpus", headers={"Origin": OTHER}).status_code == 403


def test_no_name_leads_outside_the_workspace(served, video):
    secret = served.workspace.parent / "secret.mp4"
    for name in ("../secret.mp4", str(secret), "link.mp4", "folder/secret.mp4", "..\\secret.mp4", "a\0.mp4"):
        for method, path in (("GET", "videos/play"), ("DELETE", "videos"), ("POST", "review")):
            assert served.api.request(method, path, params={"video": name}).status_code in (403, 404)
        assert served.api.post("corpus/examples", json={"video": name, "glosses": "A"}).status_code in (
            403,
            404,
        )
    assert served.api.post("transcribe", params={"model": ".."}).status_code == 404
    assert served.api.get("videos").json() == []
    assert served.upload(video, "../../<b>up.mp4").json() == {"video": "videos/_b_up.mp4"}
    for name, playlist in (
        ("a.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{secret}\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "ffconcat version 1.0\nfile secret.mp4\n"),
    ):
        assert served.api.post("videos", params={"name": name}, content=playlist).status_code == 422


def test_uploads_past_a_limit_are_refused_before_they_are_read(served):
    def announce(size):
        connection = http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=30)
        path = f"/api/videos?name=a.mp4&token={served.token}"
        connection.request("POST", path, headers={"Content-Length": str(size)})
        return closing(connection)

    with announce(limits.UPLOAD_BYTES + 1) as connection:
        assert b"limit of 8 GB" in connection.getresponse().read()
    assert served.api.put("corpus/prompts", content=bytes(limits.JSON_BYTES + 1)).status_code == 413
    with ExitStack() as stack:
        for _ in range(limits.UPLOADS):
            stack.enter_context(announce(1000))
        incoming = served.workspace / ".studio" / "incoming"
        served.until("workspace", lambda _: len(list(incoming.iterdir())) == limits.UPLOADS)
        assert served.api.post("videos?name=a.mp4", content=b"x").status_code == 429
    served.until("workspace", lambda _: not list(incoming.iterdir()))
    assert served.api.post("videos?name=a.mp4", content=b"x").status_code == 422
