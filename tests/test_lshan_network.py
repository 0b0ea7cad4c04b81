"""LS-HAN's DTW, search, latent space and attention network, each alone."""

from itertools import combinations, product

import numpy as np
import pytest
import torch
from helpers import count_errors
from hypothesis import given
from hypothesis import strategies as st

from signscribe.decoding.beam import beam_search
from signscribe.decoding.dtw import match, warp
from signscribe.networks.losses import Batch
from signscribe.networks.lshan import LshanSettings
from signscribe.networks.lshan.han import by_strategy
from signscribe.networks.lshan.latent import Alignment, LatentSpace, contrast
from signscribe.networks.lshan.network import DecoderStep


def brute_force(distances, windowed):
    """The least sum over every way to cut the clips into one run for each word."""
    n, m = distances.shape
    reach = max(n / 4, n / (2 * m)) + 1e-9
    sums = []
    for cuts in combinations(range(1, n), m - 1):
        words = np.searchsorted(cuts, np.arange(n), "right")
        if not windowed or (np.abs(np.arange(n) + 0.5 - (words + 0.5) * n / m) <= reach).all():
            sums.append(distances[np.arange(n), words].sum())
    return min(sums)


sizes = st.integers(1, 9).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, n)))


@given(st.lists(sizes, min_size=1, max_size=4), st.booleans(), st.integers(0, 1000))
def test_batched_dtw_equals_brute_force(shapes, windowed, seed):
    clips, words = np.array(shapes).T
    distances = np.random.default_rng(seed).random((len(shapes), clips.max(), words.max()))
    path = warp(distances, clips, words, windowed)
    for video, (n, m) in enumerate(shapes):
        on = path.on[video]
        assert path.clips[video, on].tolist() == list(range(n))
        assert set(np.diff(path.words[video, on], prepend=-1, append=m)) <= {0, 1}
        found = distances[video, path.clips[video, on], path.words[video, on]].sum()
        assert found == pytest.approx(brute_force(distances[video, :n, :m], windowed))


def test_windows_rule_out_a_lopsided_path_that_plain_dtw_finds():
    planted = np.repeat([0, 1, 2], [10, 1, 1])
    distances = 1.0 - np.eye(3)[planted]
    assert match(distances)[0] == 0
    assert match(distances)[1].tolist() == planted.tolist()
    windowed = warp(distances[None], np.array([12]), np.array([3]), windowed=True)
    assert (windowed.words[0] == 0).sum() == 5


@pytest.mark.parametrize("windowed", [False, True])
def test_more_words_than_clips_repeat_the_clips_and_no_words_give_no_path(windowed):
    path = warp(np.ones((2, 2, 5)), np.array([2, 2]), np.array([5, 0]), windowed)
    assert (path.clips[0].tolist(), path.words[0].tolist()) == ([0, 0, 0, 1, 1], [0, 1, 2, 3, 4])
    assert path.on.sum(1).tolist() == [5, 0]


@pytest.mark.parametrize("windowed", [False, True])
def test_the_relevance_loss_passes_a_gradient_check(windowed):
    torch.manual_seed(0)
    features, labels = torch.randn(2, 7, 3).double(), torch.tensor([[1, 3, 2], [2, 1, 0]])
    space = LatentSpace(3, 4, 2).double()
    del space.clips.weight, space.words.weight

    def relevance(to_clips, to_words):
        space.clips.weight, space.words.weight = to_clips, to_words
        distances = space.distances(space.clips(features))
        return Alignment(distances, torch.tensor([7, 4]), labels, torch.tensor([3, 2]), windowed).along(
            distances
        )

    maps = [torch.randn(*shape, dtype=torch.double, requires_grad=True) for shape in ((2, 3), (4, 2))]
    assert torch.autograd.gradcheck(relevance, maps)
    first = torch.cdist(features[0] @ maps[0].T, maps[1][labels[0]]).detach().numpy()
    assert relevance(*maps)[0].item() == pytest.approx(brute_force(first, windowed))


def test_contrast_gains_nothing_from_a_collapse():
    apart, collapsed = torch.tensor([9.0, 0, 5, 5]), torch.zeros(4)
    assert contrast(collapsed)[1] == pytest.approx(np.log(3))
    assert contrast(apart)[1] < 0.02


def test_a_path_groups_the_clips_by_word():
    distances = 1 - torch.eye(4)[torch.tensor([[1, 1, 1, 2, 3, 3], [3, 2, 2, 2, 2, 2]])]
    labels = torch.tensor([[1, 2, 3], [3, 2, 0]])
    path = Alignment(distances, torch.tensor([6, 4]), labels, torch.tensor([3, 2]), windows=False)
    assert path.edges(3).tolist() == [[0, 3, 4, 6], [0, 1, 4, 4]]


@pytest.mark.parametrize(
    ("strategy", "edges", "counts"),
    [
        ("halves", [[0, 3, 7], [0, 1, 2]], [2, 2]),
        ("pairs", [[0, 2, 4, 6, 7], [0, 2, 2, 2, 2]], [4, 1]),
        ("even", [[0, 2, 4, 7], [0, 0, 1, 2]], [3, 3]),
    ],
)
def test_the_three_strategies(strategy, edges, counts):
    groups = by_strategy(strategy, torch.tensor([7, 2]), 7, even=3)
    assert (groups.edges.tolist(), groups.counts.tolist()) == (edges, counts)


def test_the_groups_are_the_mean_sentence_length():
    fitted = LshanSettings().fitted([["A"] * 6, ["A"] * 7, ["A"] * 9], [4.2, 1, 2])
    assert (fitted.groups, fitted.longest) == (7, 4.2)


def network(**settings):
    torch.manual_seed(0)
    return (
        LshanSettings(**{"latent": 6, "hidden": 5, "groups": 4, "contrast": 0} | settings)
        .build((3,), 3)
        .eval()
    )


def batch_of(lengths, sentences):
    labels = torch.tensor([sentence + [0] * (5 - len(sentence)) for sentence in sentences])
    inputs = torch.randn(len(lengths), max(lengths), 3, generator=torch.Generator().manual_seed(1))
    lengths = torch.tensor(lengths)
    return Batch(inputs, lengths, labels, torch.tensor([len(one) for one in sentences]), lengths)


def test_the_objective_is_equation_9():
    model, batch = network(relevance=0.7, regularisation=0.01), batch_of([6, 4], [[1, 2, 2], [3]])
    losses, relevance, recognition = model.losses(batch), 0, 0
    for inputs, length, labels, count in zip(*batch[:4], strict=True):
        distances, state = model(inputs[None, :length])
        relevance += brute_force(distances[0][:, labels[:count]].detach().numpy(), windowed=True)
        sentence = labels[:count].tolist()
        for before, after in zip([0, *sentence], [*sentence, 0], strict=True):
            log_probs, state = DecoderStep(model)(torch.tensor([before]), state)
            recognition -= log_probs[0, after].item()
    squares = sum((w**2).sum().item() for name, w in model.named_parameters() if "standardise" not in name)
    expected = {"recognition": 0.3 * recognition / 2, "relevance": 0.7 * relevance / 2}
    found = {name: loss.item() for name, loss in losses.items()}
    assert found == pytest.approx(expected | {"regularisation": 0.01 * squares}, rel=1e-4)


@pytest.mark.parametrize(("strategy", "aligned"), [*product(["halves", "pairs", "even"], [0, 1])])
def test_too_few_clips_and_no_glosses_leave_every_loss_and_gradient_finite(strategy, aligned):
    model = network(strategy=strategy, aligned=aligned, contrast=1).train()
    losses = model.losses(batch_of([1, 2, 9, 3], [[1, 2, 3, 1, 2], [1, 1, 1], [2, 3], []]))
    sum(losses.values()).backward()
    assert all(loss.isfinite() and loss > 0 for loss in losses.values())
    assert all(weights.grad.isfinite().all() for weights in model.parameters() if weights.requires_grad)


@pytest.mark.parametrize("strategy", ["halves", "pairs", "even"])
def test_padding_changes_no_video(strategy):
    model, batch = network(strategy=strategy), batch_of([9, 1, 4], [[1]] * 3)
    _, together = model(batch.inputs, batch.frames)
    for inputs, length, state in zip(batch.inputs, batch.frames, together, strict=True):
        assert torch.allclose(model(inputs[None, :length])[1][0], state, atol=1e-5)


def chain(seed):
    """A decoder whose state is its position, and its table of log-probabilities."""
    table = np.log(np.random.default_rng(seed).dirichlet(np.ones(3), (4, 3)))
    return table, lambda labels, states: (table[states[:, 0], labels], states + 1)


@given(st.integers(0, 1000))
def test_a_wide_beam_ranks_every_sentence_and_a_beam_of_one_is_greedy(seed):
    table, step = chain(seed)
    sentences = [labels for length in range(4) for labels in product([1, 2], repeat=length)]
    totals = {one: table[range(len(one) + 1), (0, *one), (*one, 0)].sum() for one in sentences}
    found = beam_search(step, np.array([0]), 50, longest=3)
    assert [one.labels for one in found] == sorted(totals, key=totals.get, reverse=True)
    assert [one.total for one in found] == pytest.approx(sorted(totals.values(), reverse=True))

    greedy = [0]
    while len(greedy) < 4 and (label := table[len(greedy) - 1, greedy[-1]].argmax()):
        greedy.append(label)
    assert [one.labels for one in beam_search(step, np.array([0]), 1, longest=3)] == [tuple(greedy[1:])]
    assert len({one.labels for one in beam_search(step, np.array([0]), 4, longest=3)}) == 4


def test_accuracy_is_equation_15():
    assert count_errors("ABCD", "AXD").accuracy == 0.5
    assert count_errors("A", "XYZ").accuracy == -2
    assert count_errors("", "A").accuracy is None
