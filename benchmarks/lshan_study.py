"""LS-HAN's strategies, λ1 and latent distances: lshan_study.py CORPUS.csv --out DIR [--set KEY=VALUE...]

Prints a table, and draws the paper's Figures 6 and 7 into DIR. A run takes one core, and a model that is
already in --models is not trained again.
"""

import argparse
import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from ablations import signscribe as command
from matplotlib.figure import Figure
from safetensors.numpy import load_file

import signscribe
from signscribe.core.parallel import cores

LAMBDAS = (0, 0.2, 0.4, 0.6, 0.8, 1)
RECIPE = "λ1 = 0.6"
VARIANTS = {f"λ1 = {value}": f"network.relevance={value}" for value in LAMBDAS} | {
    "(a) `halves`": "network.strategy=halves",
    "(b) `pairs`": "network.strategy=pairs",
    "`contrast` = 0": "network.contrast=0",
    "`aligned` = 1": "network.aligned=1",
}


def spread(model):
    """The mean distance between glosses in the latent space. A collapse takes it to 0."""
    words = load_file(model / "weights.safetensors")["latent.words.weight"][1:]
    return np.linalg.norm(words[:, None] - words, axis=-1).sum() / (len(words) * (len(words) - 1))


def plot(path, draw, **labels):
    figure = Figure((5.2, 3.4), layout="constrained")
    draw(axes := figure.subplots())
    axes.set(**labels)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--set", action="append", default=[], help="a setting for every run")
    parser.add_argument(
        "--models", type=Path, default=Path(__file__).parent / "work", help="where to keep them"
    )
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)

    def train(setting):
        changes = [f"--set={one}" for one in (*arguments.set, setting)]
        name = hashlib.sha256(repr((arguments.corpus.resolve(), changes)).encode()).hexdigest()[:12]
        if not (model := arguments.models / f"lshan-study-{name}").exists():
            command(
                "train", arguments.corpus, "--out", model, "--recipe=lshan-landmarks", "--resume", *changes
            )
        return model

    def report(model, **search):
        return signscribe.evaluate(signscribe.load(model, **search), arguments.corpus)

    with ThreadPoolExecutor(cores()) as pool:
        models = dict(zip(VARIANTS, pool.map(train, VARIANTS.values()), strict=True))
    print("| Variant | Accuracy, greedy | Re-ranked | Spread |\n|---|---|---|---|")
    greedy = {name: report(model, beam=1, rerank=0) for name, model in models.items()}
    for name, model in models.items():
        reranked = report(model, beam=5, rerank=1)
        print(f"| {name} | {greedy[name].accuracy:.3f} | {reranked.accuracy:.3f} | {spread(model):.2f} |")

    errors = [greedy[f"λ1 = {value}"].wer for value in LAMBDAS]
    plot(
        arguments.out / "lshan-lambda.png",
        lambda axes: axes.plot(LAMBDAS, errors, "o-", label="greedy"),
        xlabel="λ1",
        ylabel="Word error rate (%)",
        yscale="log",
    )

    found = [transcript.alternatives for _, transcript in report(models[RECIPE], beam=5, rerank=0).sentences]
    distances, ranks = (
        np.array([[one.distance for one in five] for five in found if len(five) == 5]),
        range(1, 6),
    )

    def lines(axes):
        axes.plot(ranks, np.random.default_rng(0).permutation(distances)[:10].T, ".-", alpha=0.5, linewidth=1)
        axes.plot(ranks, distances.mean(0), "ko-", label=f"mean of all {len(distances)} videos")

    plot(
        arguments.out / "lshan-distance.png", lines, xlabel="HAN's rank", ylabel="DTW distance", xticks=ranks
    )
    print(f"\nMean distance by rank: {distances.mean(0).round(1).tolist()}")
    print(f"The likeliest sentence is also the nearest in {(distances.argmin(1) == 0).mean():.0%} of videos.")


if __name__ == "__main__":
    main()
