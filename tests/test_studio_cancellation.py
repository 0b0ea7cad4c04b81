"""A request whose client has disconnected stops working and releases its slot."""

import http.client
import json
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from studio_helpers import serving

pytestmark = pytest.mark.xdist_group("cancellation")
# Three job slots on two threads. Feature extraction and conversion never end, and have a file while they run.
ENDLESS_JOBS = """
import itertools, tempfile, time, types
from signscribe.core.parallel import ahead
from signscribe.studio import examples, limits, models, state, videos
from signscribe.studio.api import streaming

def run_forever(*arguments, **options):
    with tempfile.NamedTemporaryFile(dir=RUNNING_DIRECTORY):
        for _ in ahead((number for number in itertools.count()), 1):
            time.sleep(0.005)

limits.JOBS, limits.STREAMS, state.cores = 3, 1, lambda: 1
models.chosen = lambda *_: "model"
models.loaded = lambda *_: types.SimpleNamespace(transcribe=run_forever)
videos.checked = lambda _: types.SimpleNamespace(seconds=1, playable=False)
videos.write_playable = examples.CachedClip.features = run_forever
streaming.compile_all = lambda: None
streaming._Tracking = lambda *_: types.SimpleNamespace(rate=15, finished=False, answer=lambda _: {})
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("workspace")
    (running_directory := workspace / "running").mkdir()
    setup = f"RUNNING_DIRECTORY = {str(running_directory)!r}\n{ENDLESS_JOBS}"
    with serving(workspace, before=setup) as served:
        yield served


def start_request(served, method, route, body=b"", content_length=None):
    connection = http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=30)
    headers = {
        "Authorization": f"Bearer {served.token}",
        "Content-Type": "application/json",
        "Content-Length": str(content_length or len(body)),
    }
    connection.request(method, f"/api/{route}", body, headers)
    return closing(connection)


def wait_for_file_count(served, directory_name, expected_count):
    served.until(
        "workspace", lambda _: len(list(served.workspace.glob(f"{directory_name}/*"))) == expected_count
    )


def test_running_queued_and_uploading_transcriptions_release_their_slots(served):
    with ExitStack() as running_requests:
        for _ in range(2):
            running_requests.enter_context(start_request(served, "POST", "transcribe", b"video"))
        wait_for_file_count(served, "running", 2)
        for content_length in (5, 1000, 5):  # Queued, stalled in its upload, and queued.
            with start_request(served, "POST", "transcribe", b"video", content_length):
                wait_for_file_count(served, ".studio/incoming", 3)
                assert served.api.post("transcribe").status_code == 429
            wait_for_file_count(served, ".studio/incoming", 2)
    wait_for_file_count(served, "running", 0)
    wait_for_file_count(served, ".studio/incoming", 0)


@pytest.mark.parametrize(
    "request_parts",
    [("GET", "videos/play?video=a.mp4"), ("POST", "corpus/examples", b'{"video": "a.mp4", "glosses": "A"}')],
)
def test_abandoned_conversion_and_example_stop(served, request_parts):
    (served.workspace / "a.mp4").write_text("video")
    with start_request(served, *request_parts):
        wait_for_file_count(served, "running", 1)
    wait_for_file_count(served, "running", 0)
    assert served.api.get("corpus").json()["rows"] == []


def test_removing_a_video_stops_its_review_job(served):
    (served.workspace / "b.mp4").write_text("video")
    served.api.post("review?video=b.mp4").raise_for_status()
    wait_for_file_count(served, "running", 1)
    served.api.delete("videos?video=b.mp4").raise_for_status()
    wait_for_file_count(served, "running", 0)
    assert not (served.workspace / "reviews").exists()


def test_closed_websocket_releases_its_slot(served):
    def is_stream_accepted(_):
        with served.socket("track") as socket:
            return "rate" in json.loads(socket.recv())

    with served.socket("track") as socket:
        socket.recv()
        assert not is_stream_accepted(None)
        for _ in range(200):
            socket.send(b"frame")
        socket.close_socket()
    served.until("workspace", is_stream_accepted)
