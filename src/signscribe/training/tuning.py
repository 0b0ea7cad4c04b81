"""Settles, on validation rows, how the network's scores are read: the language model, and confidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as changed
from itertools import product
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from signscribe.core.types import Features, Floats
from signscribe.decoding.language import LanguageModel
from signscribe.decoding.reading import Candidates, Decoder, Scoring
from signscribe.networks import DefaultSettings, NetworkSettings
from signscribe.recognizer.ctc import CtcRecognizer, Found
from signscribe.scoring import PROTOCOLS, Errors, Protocol
from signscribe.training.preparation import Example

_USUAL = Scoring(timing=0.1, gloss_cost=1.5, repeat_cost=2.0, calibration=(-0.6, 0.3, 0.25, 0.45))
_STRICT = (-4.2, 0.6, 0.1, 0.7)
"""A model that makes no errors is seldom in doubt about a sign that it knows. So doubt means another sign."""
_GLOSS_COSTS = (-1.5, 0.0, 1.5, 3.0)
_WEIGHTS, _BONUSES = (0.5, 1.0, 1.5, 2.0), (0.0, 1.0, 2.0)
_LEAST_GAIN = 3
"""Errors. Saving fewer may be chance, and the network alone makes no assumption about order."""
_LONGEST = 600
"""Steps. Settings are not chosen on longer rows, whose search would take too long."""
_PRIOR = 4.0
"""How firmly the calibration is held to the usual one: about as much as by 20 glosses in doubt."""


class Tuning(Struct, frozen=True):
    scoring: Scoring = Scoring()
    weight: float = 0.0
    bonus: float = 0.0
    """The language model's."""
    wer: float | None = None
    plain_wer: float | None = None
    """On the validation rows, with the language model and without."""


class Heard(NamedTuple):
    """A validation sentence, and the network's scores for it."""

    glosses: Sequence[str]
    protocol: str
    features: Features
    scores: tuple[Floats, Floats]

    @classmethod
    def of(cls, model: CtcRecognizer, example: Example) -> Heard:
        features = example.read_by(model)
        return cls(example.sample.glosses, example.sample.protocol, features, model.scores(features))

    def errors(self, glosses: Sequence[str]) -> Errors:
        return Errors.of(PROTOCOLS[self.protocol].align(self.glosses, glosses))


def usual_scoring(network: NetworkSettings, flawless: bool) -> Scoring:
    """The papers' networks are read as the papers read them."""
    if not isinstance(network, DefaultSettings):
        return Scoring()
    return replace(_USUAL, calibration=_STRICT) if flawless else _USUAL


def tune(
    model: CtcRecognizer, language: LanguageModel, start: Tuning, validation: Sequence[Example]
) -> Tuning:
    """`start` stays unless other settings are clearly better. `language` is tried if it has any pairs.

    Single signs count toward the WER, but choose no setting: they cannot show how to read sentences.
    """
    usual = start.scoring
    if not (any(len(one.sample.glosses) > 1 for one in validation) and (language.pairs or usual.calibration)):
        return start
    rows = [Heard.of(model, example) for example in validation]
    sentences = [heard for heard in rows if len(heard.glosses) > 1]
    costs = _GLOSS_COSTS if usual.calibration else ()
    plain = [Decoder(scoring=replace(usual, gloss_cost=cost)) for cost in (usual.gloss_cost, *costs)]
    languages = [
        replace(language, weight=w, bonus=b) for w, b in product(_WEIGHTS, _BONUSES) if language.pairs
    ]
    searchers = [plain[0], *(Decoder(one, usual) for one in languages[-2:-1])]
    pools = [pool for heard in sentences for pool in _pools(model, searchers, heard)]
    alone = _best(plain, pools)
    kept = [Decoder(replace(language, weight=start.weight, bonus=start.bonus), usual)] if start.weight else []
    chosen = _best([*kept, alone, *(Decoder(one, alone.scoring) for one in languages)], pools)

    errors, found, right = _trial(changed(model, decoder=chosen), rows)
    plain_errors = errors if chosen is alone else _trial(changed(model, decoder=alone), rows)[0]
    scoring = chosen.scoring
    if scoring.calibration and right:
        calibration = calibrate(
            np.array([one.evidence for one in found]), np.array(right), scoring.calibration
        )
        sign_seconds = round(median(one.sign.end - one.sign.start for one in found), 3)
        scoring = replace(scoring, calibration=calibration, sign_seconds=sign_seconds)
    return Tuning(scoring, chosen.language.weight, chosen.language.bonus, errors.wer, plain_errors.wer)


def _pools(
    model: CtcRecognizer, searchers: list[Decoder], heard: Heard
) -> Iterable[tuple[Candidates, list[int]]]:
    """Likely sentences and the errors in each, so that other settings need only rank them anew."""
    log_probs, timing_scores = heard.scores
    if len(log_probs) <= _LONGEST:
        found = sorted({labels for decoder in searchers for labels in decoder.sentences(log_probs)})
        errors = [heard.errors(list(map(model.vocabulary.gloss, labels))).total for labels in found]
        yield Candidates.of(found, log_probs, timing_scores), errors


def _best(decoders: list[Decoder], pools: list[tuple[Candidates, list[int]]]) -> Decoder:
    """The first, unless another is clearly better."""

    def errors(decoder: Decoder) -> int:
        made = sum(counts[int(decoder.totals(found).argmax())] for found, counts in pools)
        return made + (_LEAST_GAIN - 1) * (decoder is not decoders[0])

    return min(decoders, key=errors)


def _trial(model: CtcRecognizer, rows: Sequence[Heard]) -> tuple[Errors, list[Found], list[bool]]:
    """Return the errors in all `rows`, and the sentences' scored signs with whether each is correct."""
    errors, scored, right = Errors(), list[Found](), list[bool]()
    for heard in rows:
        found = [one for *_, signs in model.readings(heard.features, *heard.scores) for one in signs]
        glosses = [one.sign.gloss for one in found]
        errors += heard.errors(glosses)
        if len(heard.glosses) > 1:
            for index, is_correct in mark_correct(PROTOCOLS[heard.protocol], heard.glosses, glosses).items():
                scored.append(found[index])
                right.append(is_correct)
    return errors, scored, right


def mark_correct(protocol: Protocol, reference: Sequence[str], hypothesis: Sequence[str]) -> dict[int, bool]:
    """Return, by index in `hypothesis`, whether `protocol` scores each gloss as correct.

    Glosses that the protocol drops are omitted. Repeats that it merges share one result.
    """
    matches = [expected == found for expected, found in protocol.align(reference, hypothesis) if found]
    return {
        index: matches[len(protocol.hypothesis(hypothesis[: index + 1])) - 1]
        for index, gloss in enumerate(hypothesis)
        if protocol.compared(protocol.rewrite(gloss))
    }


def calibrate(evidence: Floats, right: Floats, usual: Sequence[float]) -> tuple[float, float, float, float]:
    """Logistic regression, pulled toward the usual weights. Each step is on a bound of the loss, so none
    overshoots."""
    weights = np.array(usual)
    bound = np.linalg.inv(evidence.T @ evidence / 4 + _PRIOR * np.eye(len(weights)))
    for _ in range(500):
        chances = 1 / (1 + np.exp(-evidence @ weights))
        weights -= bound @ (evidence.T @ (chances - right) + _PRIOR * (weights - usual))
    first, second, third, fourth = weights.round(3).tolist()
    return first, second, third, fourth
