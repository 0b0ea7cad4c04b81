"""A trained network to the files of a model folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Floats
from signscribe.decoding.language import LanguageModel
from signscribe.features.resampling import sample
from signscribe.networks.devices import runner
from signscribe.networks.export import serialised, to_onnx
from signscribe.networks.lshan import DECODER_INPUTS, DECODER_OUTPUTS
from signscribe.networks.lshan.network import DecoderStep, LshanNetwork
from signscribe.recognizer.encoders import extractor_of, graph_runner
from signscribe.recognizer.folder import (
    CARD,
    CURVES,
    DECODER,
    DESCRIPTION,
    ENCODER,
    GRAPH,
    LANGUAGE,
    WEIGHTS,
    ModelFolder,
    write_folder,
)
from signscribe.runtime import Graph
from signscribe.training.card import model_card, plot_curves
from signscribe.training.checkpoint import State
from signscribe.training.job import Job
from signscribe.training.record import build_record, summarize_validation
from signscribe.training.verification import TrainingScore, score_saved_model

_TRACED_LENGTH, _CHECKED_LENGTHS = 40, (5, 33, 258)
_TOLERANCE = 0.01
_LOGARITHMS = ("log_probs", "timing_scores")
"""Outputs that are compared as probabilities."""


def write_model(
    directory: Path, network: torch.nn.Module, job: Job, state: State, device: torch.device
) -> TrainingScore | None:
    """Export the model to `directory`, score the exported files, and add the record, card and curves."""
    _export_model(directory, network, job, state)
    score = score_saved_model(directory, job, device)
    # No checksum covers the `training` record, so it can be filled in after the model has been loaded.
    description = replace(ModelFolder(directory).description, training=build_record(job, state, score))
    (directory / DESCRIPTION).write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")
    (directory / CARD).write_text(model_card(job, state, score), encoding="utf-8")
    plot_curves(state.history, summarize_validation(job, state), score, directory / CURVES)
    return score


def _export_model(directory: Path, network: torch.nn.Module, job: Job, state: State) -> None:
    recipe = job.recipe
    encoder_files, (first, cached) = {}, job.examples[0]
    if job.encoding:
        sources = [example.sample.clip for example in job.examples]
        encoder_files = job.encoding.files(sources, recipe.training.quantise)
    if job.encoding and job.encoding.trained is not None:
        features = extractor_of(job.encoding.kind, graph_runner(encoder_files[ENCODER])).measure(first.clip)
    else:
        features = cached.features()
    lengths = [_TRACED_LENGTH, *_CHECKED_LENGTHS]
    lengths = lengths if recipe.network.timing.causal else list(map(recipe.network.timing.filled, lengths))
    stretched = (sample(features, np.linspace(features.times[0], features.end, length)) for length in lengths)
    clips = [{"features": recipe.features.network_input(clip)[None]} for clip in stretched]
    tuning = state.tuning or job.untuned(None)
    language = (
        job.language_model(job.all_examples, tuning.weight, tuning.bonus)
        if tuning.weight
        else LanguageModel()
    )
    binaries = {
        LANGUAGE: msgspec.json.encode(language),
        GRAPH: export_graph(network, recipe.network.outputs, clips),
        WEIGHTS: serialised(network),
        **encoder_files,
    }
    if isinstance(network, LshanNetwork):
        binaries[DECODER] = _decoder_graph(network)
    write_folder(directory, recipe.features, recipe.network, job.vocabulary, binaries, {}, tuning.scoring)


def export_graph(
    network: torch.nn.Module,
    outputs: tuple[str, ...],
    examples: Sequence[dict[str, NDArray[Any]]],
    axis: int = 1,
) -> bytes:
    """The network as ONNX, traced on the first example. Tracing can freeze the length along `axis`, so the
    graph must agree with torch on the others."""
    in_torch, graph = runner(network, outputs), to_onnx(network, examples[0], outputs, axis)
    exported = Graph.exact(graph, outputs)
    for inputs in (list(example.values()) for example in examples[1:]):
        expected, found = in_torch(*inputs), exported(*inputs)
        for name in outputs:
            if expected[name].shape != found[name].shape or not _close(name, expected[name], found[name]):
                raise SignscribeError(
                    f"The exported graph's {name} differs from the network's at a length of "
                    f"{inputs[0].shape[axis]}, so no model was written. The checkpoint is kept."
                )
    return graph


def _close(name: str, expected: Floats, found: Floats) -> bool:
    if name in _LOGARITHMS:
        return np.allclose(np.exp(expected), np.exp(found), 0, _TOLERANCE)
    return np.allclose(expected, found, 1e-3, _TOLERANCE)


def _decoder_graph(network: LshanNetwork) -> bytes:
    rng, labels = np.random.default_rng(0), network.latent.words.num_embeddings
    size = 2 * network.settings.hidden
    inputs: Any = [
        (rng.integers(labels, size=n), rng.standard_normal((n, size), np.float32)) for n in (3, 1, 5)
    ]
    examples = [dict(zip(DECODER_INPUTS, pair, strict=True)) for pair in inputs]
    return export_graph(DecoderStep(network), DECODER_OUTPUTS, examples, axis=0)
