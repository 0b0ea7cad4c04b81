"""Run the peer, MediaPipe Holistic, on videos: holistic.py OUT_DIR VIDEO...

It needs the environment that `make peer` creates. Each video gives OUT_DIR/<stem>.npy, of shape
(frames, 2, 21, 2): the left and right hand in pixels, NaN where Holistic finds none.
"""

import sys
from pathlib import Path

import av
import numpy as np
from mediapipe.python.solutions.holistic import Holistic


def hands_of(video):
    frames = []
    source = f"{video}/%d.png" if Path(video).is_dir() else video
    with Holistic(model_complexity=1) as holistic, av.open(source) as container:
        for frame in container.decode(video=0):
            found = holistic.process(frame.to_ndarray(format="rgb24"))
            hands = np.full((2, 21, 2), np.nan, np.float32)
            for side, hand in enumerate((found.left_hand_landmarks, found.right_hand_landmarks)):
                if hand:
                    hands[side] = [(p.x * frame.width, p.y * frame.height) for p in hand.landmark]
            frames.append(hands)
    return np.array(frames)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for video in sys.argv[2:]:
        np.save(out / f"{Path(video).stem}.npy", hands_of(video))
