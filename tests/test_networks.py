from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from signscribe import SignscribeError
from signscribe.core import points
from signscribe.decoding.ctc import spans
from signscribe.features.kinds import LandmarkFeatures
from signscribe.networks import DefaultSettings
from signscribe.networks.devices import runner
from signscribe.networks.losses import Batch, ctc, unnormalised_ctc
from signscribe.training.export import export_graph

SETTINGS = DefaultSettings(width=16, handedness_prior=0)
KIND = LandmarkFeatures()


@pytest.fixture(scope="module")
def run():
    torch.manual_seed(0)
    run = runner(SETTINGS.build(KIND.shape, 5), SETTINGS.outputs)
    return lambda *clips: np.exp(run(KIND.network_input(np.array(clips, np.float32)))["log_probs"])


@pytest.fixture(scope="module")
def clip(performance):
    """With a little noise, so that no two distances tie."""
    xy = performance.landmarks[::2][:60]
    return xy + np.random.default_rng(0).normal(0, 0.5, xy.shape)


def without_body(clip):
    return np.where((np.arange(points.COUNT) < points.HANDS.start)[:, None], np.nan, clip)


def batch_of(labels, steps):
    return Batch(None, torch.tensor([steps]), torch.tensor([labels]), torch.tensor([len(labels)]), None)


def test_a_clip_reads_the_same_whatever_is_beside_it_or_beyond_its_future(run, clip):
    seen = 20 + SETTINGS.timing.future
    changed = np.concatenate([clip[:seen], clip[seen:] * 3 + 7])
    found, alone = run(changed, clip[::-1])[0], run(clip[:seen])[0]
    assert found[:10] == pytest.approx(alone[:10], abs=1e-4)
    assert found[20] != pytest.approx(alone[20], abs=1e-4)


def test_the_context_is_finite_and_as_declared(run, clip):
    context = SETTINGS.timing.context
    long = np.concatenate([clip] * 6)
    other = np.concatenate([long[:20][::-1] * 2, long[20:]])
    first, second = run(long, other)
    assert first[(20 + context + 1) // 2 :] == pytest.approx(second[(20 + context + 1) // 2 :], abs=1e-4)
    assert first[15] != pytest.approx(second[15], abs=1e-4)


@settings(max_examples=15)
@given(st.floats(0.2, 10), st.floats(-1000, 1000), st.floats(-1000, 1000), st.booleans())
def test_size_and_place_in_the_picture_change_nothing(run, clip, scale, x, y, body):
    clip = clip if body else without_body(clip)
    assert run(clip * scale + (x, y)) == pytest.approx(run(clip), abs=2e-3)


def test_swapped_hands_change_nothing(run, clip):
    swapped = without_body(clip)
    swapped[::3, points.HANDS] = np.roll(swapped[::3, points.HANDS], 21, axis=1)
    assert run(swapped) == pytest.approx(run(without_body(clip)), abs=1e-3)


def test_a_doubled_hand_counts_once(run, clip):
    doubled, single = without_body(clip), without_body(clip)
    doubled[:, points.LEFT_HAND], single[:, points.LEFT_HAND] = clip[:, points.RIGHT_HAND], np.nan
    assert run(doubled) == pytest.approx(run(single), abs=1e-3)


def test_a_mirror_image_reads_the_same(run, clip):
    assert run(clip[:, points.MIRROR] * (-1, 1)) == pytest.approx(run(clip), abs=1e-3)


@settings(max_examples=20)
@given(st.integers(0, 2**31), st.floats(0, 1))
def test_any_points_may_be_missing(run, clip, seed, share):
    missing = np.random.default_rng(seed).random(clip.shape[:2]) < share
    assert run(np.where(missing[..., None], np.nan, clip)).sum(-1) == pytest.approx(1, abs=1e-4)


def test_unnormalised_ctc_and_its_gradient_match_a_sum_over_all_paths():
    logits = torch.randn(1, 4, 3, generator=torch.Generator().manual_seed(0), requires_grad=True)
    log_probs = logits.log_softmax(-1)
    paths = [
        path for path in product(range(3), repeat=4) if [s.label for s in spans(np.array(path))] == [2, 1]
    ]
    scores = [log_probs[0, range(4), list(path)].sum() - 0.7 * path.count(0) for path in paths]
    expected = -torch.stack(scores).logsumexp(0) / 2
    found = unnormalised_ctc(log_probs - torch.tensor([0.7, 0, 0]), torch.tensor([4]), batch_of([2, 1], 4))
    assert found.item() == pytest.approx(expected.item(), abs=1e-5)
    gradients = [torch.autograd.grad(loss, logits, retain_graph=True)[0] for loss in (found, expected)]
    assert torch.allclose(*gradients, atol=1e-5)


def test_a_clip_too_short_for_its_glosses_leaves_the_loss_finite():
    logits = torch.zeros(1, 2, 3, requires_grad=True)
    loss = ctc(logits.log_softmax(-1), torch.tensor([2]), batch_of([1, 1], 2))
    loss.backward()
    assert loss.item() == 0
    assert not logits.grad.any()


def test_export_fails_if_tracing_froze_the_length():
    class Frozen(torch.nn.Linear):
        def forward(self, x):
            return (super().forward(x) / int(x.shape[1]),)

    inputs = [{"features": np.ones((1, length, 2), np.float32)} for length in (40, 1)]
    with pytest.raises(SignscribeError, match="differs from the network's at a length of 1,"):
        export_graph(Frozen(2, 8), ("log_probs",), inputs)
