from signscribe import Sign, Transcript
from signscribe.cli.transcribing import destination
from signscribe.delivery.saving import Format


def test_poses_extracted_from_phoenix_keep_their_ids(capsys):
    inputs = ["poses/clip_a/1.pose", "poses/clip_b/1.pose"]
    with destination(Format("ctm"), None, inputs, [], False) as write:
        for name in inputs:
            write(name, Transcript((Sign("A", 0, 1, 1),)))
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["clip_a", "clip_b"]
