"""The losses, each against a case worked by hand."""

from math import log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from signscribe.networks import CtmSettings, RgbSettings
from signscribe.networks.ctm.pseudo import classification_loss, correlation_loss, pseudo_labels, sample_pairs
from signscribe.networks.losses import Batch, ctc_per_clip, unnormalised_ctc
from signscribe.networks.rgb.network import NormalisedLinear, distillation


def batch_of(labels, counts, inputs=None, frames=None):
    return Batch(inputs, frames, torch.tensor(labels), torch.tensor(counts), frames)


def test_ctc_is_the_log_of_the_sum_of_paths_averaged_over_videos():
    chances = torch.tensor([[[0.5, 0.4, 0.1], [0.2, 0.7, 0.1]], [[0.1, 0.6, 0.3], [0.1, 0.1, 0.8]]])
    first = 0.4 * 0.7 + 0.4 * 0.2 + 0.5 * 0.7  # A A, A blank, blank A
    second = 0.6 * 0.8  # A B
    loss = ctc_per_clip(chances.log(), torch.tensor([2, 2]), batch_of([[1, 0], [1, 2]], [1, 2]))
    assert loss.item() == pytest.approx(-(log(first) + log(second)) / 2)


def test_in_a_partly_labelled_clip_another_gloss_counts_as_a_blank():
    scores = torch.tensor([[[0.5, 0.4, 0.1], [0.2, 0.7, 0.1]]] * 2).log().requires_grad_()
    batch = batch_of([[1], [1]], [1, 1])._replace(partial=torch.tensor([False, True]))
    whole, partly = 0.4 * 0.7 + 0.4 * 0.2 + 0.5 * 0.7, 0.4 * 0.7 + 0.4 * 0.3 + 0.6 * 0.7
    loss = unnormalised_ctc(scores, torch.tensor([2, 2]), batch)
    assert loss.item() == pytest.approx(-(log(whole) + log(partly)) / 2)
    loss.backward()
    assert scores.grad[:, 0, 2].tolist() == pytest.approx([0, -0.1 * 0.7 / partly / 2], abs=1e-6)


def test_pseudo_labels_are_the_best_path_or_the_best_that_spells_the_sentence():
    chances = torch.tensor([[[0.6, 0.3, 0.1], [0.1, 0.2, 0.7], [0.8, 0.1, 0.1]]] * 2)
    arguments = chances.log(), torch.tensor([3, 1]), batch_of([[1, 2], [2, 0]], [2, 1])
    assert pseudo_labels(*arguments, aligned=False).tolist() == [0, 2, 0, 0]
    assert pseudo_labels(*arguments, aligned=True).tolist() == [1, 2, 0, 2]


def test_the_classification_loss_is_the_mean_cross_entropy_with_blanks():
    logits = torch.tensor([[1.0, 2, 1], [3, 1, 1]]).log()
    assert classification_loss(logits, torch.tensor([1, 0])).item() == pytest.approx(
        -(log(0.5) + log(0.6)) / 2
    )


def test_the_correlation_loss_is_a_hinge_on_cosines_at_beta():
    embeddings = torch.tensor([[2.0, 0], [0, 5], [3, 4], [-1, 0]])
    positive = torch.tensor([[0, 1], [1, 2]])  # Cosines 0 and 0.8.
    negative = torch.tensor([[0, 0], [2, 3]])  # Cosines 0.6 and -1.
    assert correlation_loss(embeddings, positive, negative, 0.5).item() == pytest.approx((0.5 + 0.1) / 4)


def test_the_correlation_loss_of_a_batch_of_blanks_is_zero():
    embeddings = torch.ones(3, 2, requires_grad=True)
    loss = correlation_loss(embeddings, *sample_pairs(torch.zeros(3, dtype=torch.long)), 0.5)
    loss.backward()
    assert loss.item() == 0


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_pairs_are_balanced_and_leave_out_blanks_and_selves(labels):
    positive, negative = (
        [tuple(sorted(pair)) for pair in pairs.T.tolist()] for pairs in sample_pairs(torch.tensor(labels))
    )
    worded = [(a, b) for b in range(len(labels)) for a in range(b) if labels[a] and labels[b]]
    unlike = {(a, b) for a, b in worded if labels[a] != labels[b]}
    assert sorted(positive) == sorted(set(worded) - unlike)
    assert set(negative) <= unlike
    assert len(negative) == len(set(negative)) == min(len(positive), len(unlike))


def test_distillation_is_a_scaled_kl_without_the_blank_that_spares_the_teacher():
    teacher = (8 * torch.tensor([[99.0, 3, 1], [1, 1, 1]]).log()).requires_grad_()
    student = torch.tensor([[-5.0, 0, 0], [7, 2, 2]], requires_grad=True)
    loss = distillation(student, teacher, 8)
    assert loss.item() == pytest.approx(64 * (0.75 * log(1.5) + 0.25 * log(0.5)) / 2, rel=1e-5)
    loss.backward()
    assert teacher.grad is None
    assert student.grad[0].ne(0).tolist() == [False, True, True]


def test_the_shared_classifier_has_weights_of_length_one_and_no_bias():
    classifier = NormalisedLinear(2, 2)
    classifier.weight.data = torch.tensor([[3.0, 4], [0, -9]])
    assert classifier(torch.tensor([5.0, 10])).tolist() == pytest.approx([11, -10])


def losses(settings, inputs, frames):
    torch.manual_seed(0)
    network = settings.build((6,), 2).train()
    batch = batch_of([[1, 2], [2, 0]], [2, 1], inputs, torch.tensor(frames))
    return {name: loss.item() for name, loss in network.losses(batch).items()}


CTM = {"width": 4, "hidden": 4, "clip_features": 4, "dropout": 0, "pseudo_labels": "aligned"}


@pytest.mark.parametrize(
    ("settings", "terms"),
    [
        (CtmSettings(**CTM), "ctc classification correlation"),
        (CtmSettings(**CTM, classification=False, standardise=True), "ctc correlation"),
        (CtmSettings(**CTM, correlation=False), "ctc classification"),
        *(
            (CtmSettings(**CTM, fusion=f, correlation=False), "ctc classification")
            for f in ("2d", "pyramid", "3d", "sum")
        ),
        (RgbSettings(4, dropout=0), "ctc convolution distillation"),
        (RgbSettings(4, dropout=0, distillation_weight=0), "ctc convolution"),
        (
            RgbSettings(4, dropout=0, distillation_weight=0, convolution_weight=0, shared_classifier=False),
            "ctc",
        ),
    ],
)
def test_each_ablation_has_its_terms_and_none_sees_the_padding(settings, terms):
    inputs = torch.randn(2, 20, 6, generator=torch.Generator().manual_seed(0))
    inputs[1, 12:] = inputs[1, 11]
    found = losses(settings, inputs, [20, 12])
    assert list(found) == terms.split()
    longer = inputs[:, torch.arange(40).clamp(max=19)]
    assert losses(settings, longer, [20, 12]) == pytest.approx(found, rel=1e-4)
