"""Do the bounds below 1 fail no more often than δ? A seeded study on known errors.

    python bounds/study.py [--trials 1000]

Each distribution is a finite list of labelled points, or of groups of them, drawn from
uniformly. A model's true error is therefore exactly its error on the whole list.

A compression bound is far above the error, so a wrong ε would pass that comparison. It
is also compared with what it really bounds: the chance that a new row changes the pick.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from joblib import Parallel, delayed
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.stats import binom
from tqdm import tqdm

import refdag
from refdag import bounds
from refdag._support.arrays import Bools, Floats, Ints
from refdag._support.pages import table
from refdag._support.text import escape_what_cannot_be_printed
from refdag.training.compression_set import ON_MARGIN

Outcomes: TypeAlias = dict[str, tuple[float, float]]
"""Each bound's value in one trial, and the true value that it speaks of."""

DELTA = 0.05
POPULATION = 5000
UNLABELLED = 1000
_LEVEL = 1e-3  # at which too many failures are no longer put down to chance

# Name: the classes, their spread, the share of labels redrawn, and the sample's rows.
DISTRIBUTIONS = {
    "separated": (3, 0.35, 0.0, 300),
    "overlapping": (4, 0.6, 0.0, 200),
    "noisy labels": (3, 0.4, 0.1, 100),
    "very noisy labels": (3, 0.2, 0.5, 1000),
}


def population(name: str) -> tuple[Floats, Ints]:
    """Gaussian classes around the unit circle, with three more features of noise."""
    classes, spread, noise, _ = DISTRIBUTIONS[name]
    random = np.random.default_rng(list(DISTRIBUTIONS).index(name))
    y = random.integers(classes, size=POPULATION)
    X = spread * random.normal(size=(POPULATION, 5))
    X[:, 0] += np.cos(2 * np.pi * y / classes)
    X[:, 1] += np.sin(2 * np.pi * y / classes)
    redrawn = random.integers(classes, size=POPULATION)
    return X, np.where(random.random(POPULATION) < noise, redrawn, y)


def draw(seed: int, count: int, among: int = POPULATION) -> Ints:
    return np.random.default_rng([1, seed]).integers(among, size=count)


def memoriser() -> refdag.DAGSVM:
    """A model that fits its training rows, and so is flattered by any like them."""
    return refdag.DAGSVM(C=100, gamma=1)


def nearest_to_failing(pairs: Iterable[tuple[float, float]]) -> tuple[float, float]:
    """Of bounds that must all hold at once."""
    return min(pairs, key=lambda pair: pair[0] - pair[1])


def held_out(
    bound: bounds.Guarantee, X: Floats, y: Ints, groups: Ints | None = None
) -> Outcomes:
    """A guarantee and its two tables, against the whole list. Groups count equally."""
    groups = np.arange(len(y)) if groups is None else groups
    wrong, margins = bound.model.predict(X) != y, bound.model.margins(X)
    weights = 1 / np.bincount(groups)[groups]

    def error(weights: Floats) -> float:
        return float(wrong @ weights / weights.sum()) if weights.any() else 0.0

    def class_error(label: int) -> float:
        own = np.bincount(groups, y == label)[groups]
        return error((y == label) / np.maximum(own, 1))

    return {
        "guarantee": (bound.value, error(weights)),
        "guarantee: any class": nearest_to_failing(
            (each.value, class_error(label)) for label, each in bound.by_class.items()
        ),
        "guarantee: any coverage": nearest_to_failing(
            (each.value, error(weights * (margins > each.threshold)))
            for each in bound.by_coverage.values()
        ),
    }


def changes_pick(model: refdag.DAGSVM, X: Floats, y: Ints) -> Bools:
    """Whether each row, if it joined the picked rows, would change the pick.

    It would if it is on or inside the margin of a node of its class. That presumes
    that a free support vector fixes each bias; a test compares it with refits.
    """
    first, second = np.triu_indices(len(model.classes_), 1)
    sign = (y[:, None] == first) * 1.0 - (y[:, None] == second)
    margins = np.where(sign, sign * model.pairwise_decision_function(X), np.inf)
    return np.asarray(margins.min(axis=1) <= 1 + ON_MARGIN)


def independent_rows(name: str, seed: int) -> Outcomes:
    """Every kind of bound, on one fresh sample."""
    X, y = population(name)
    train, held = draw(seed, 2 * DISTRIBUTIONS[name][3]).reshape(2, -1)
    sample = X[train], y[train]
    models = {
        "DAGSVM, defaults": refdag.DAGSVM(),
        "DAGSVM, fixed gamma": memoriser(),
        "DAGSVM, scaled and balanced": refdag.DAGSVM(
            scale=True, class_weight="balanced"
        ),
        "Compressed, defaults": refdag.CompressedDAGSVM(),
        "Compressed, fixed gamma": refdag.CompressedDAGSVM(C=100, gamma=0.5),
    }
    errors = {key: 1 - model.fit(*sample).score(X, y) for key, model in models.items()}
    results = {
        f"compression: {key}": (
            bounds.compression_bound(model, DELTA).value,
            errors[key],
        )
        for key, model in models.items()
    }
    key = "DAGSVM, defaults"
    holdout = bounds.holdout_bound(models[key], X[held], y[held], DELTA)
    results[f"holdout: {key}"] = holdout.value, errors[key]
    key = "DAGSVM, fixed gamma"
    results["control: training rows as holdout"] = (
        bounds.holdout_bound(models[key], *sample, DELTA, independent=True).value,
        errors[key],
    )
    bound = bounds.compression_bound(models[key], DELTA)
    chance = float(changes_pick(models[key], X, y).mean())
    results[f"change of pick: {key}"] = bound.value, chance
    results["control: k/m for a change of pick"] = bound.k / bound.m, chance

    results |= held_out(bounds.guarantee(refdag.DAGSVM(), *sample, DELTA), X, y)
    key = "DAGSVM, defaults"
    new = np.random.default_rng([2, seed]).integers(POPULATION, size=UNLABELLED)
    twin = bounds.disagreement_bound(models[key], *sample, X[new], DELTA)
    results[f"disagreement: {key}"] = twin.value, errors[key]
    return results


def grouped_rows(seed: int) -> Outcomes:
    """150 groups of 2 to 12 rows, which lie close together. Small groups are harder."""
    centres, labels = population("overlapping")
    random = np.random.default_rng(4)
    sizes = random.integers(2, 13, 1000)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    X = centres[groups] + 0.1 * random.normal(size=(len(groups), 5))
    y = np.where(sizes < 5, random.permutation(labels[:1000]), labels[:1000])[groups]

    drawn = draw(seed, 150, len(sizes))
    rows = np.concatenate([np.flatnonzero(groups == group) for group in drawn])
    names = np.repeat(np.arange(len(drawn)), sizes[drawn])
    bound = bounds.guarantee(memoriser(), X[rows], y[rows], DELTA, groups=names)
    ignored = bounds.guarantee(memoriser(), X[rows], y[rows], DELTA)
    return held_out(bound, X, y, groups) | {
        "control: groups ignored": (ignored.value, 1 - ignored.model.score(X, y))
    }


def pasted_rows(share: float, seed: int) -> Outcomes:
    """300 rows, of which this share is pasted in twice more."""
    X, y = population("overlapping")
    rows = draw(seed, 300)
    rows = np.append(rows, np.tile(rows[: round(300 * share)], 2))
    bound = bounds.guarantee(memoriser(), X[rows], y[rows], DELTA)
    ignored = bounds.clopper_pearson(*bound.counts[:2], DELTA)
    results = held_out(bound, X, y)
    return results | {"control: copies ignored": (ignored, results["guarantee"][1])}


def discrete_rows(seed: int) -> Outcomes:
    """600 independent rows on a grid. Half are one point, with any label."""
    X, y = population("separated")
    X = np.round(4 * X) / 4 * (np.arange(POPULATION) % 2)[:, None]
    rows = draw(seed, 600)
    fit = partial(bounds.guarantee, refdag.DAGSVM(), X[rows], y[rows], DELTA)
    results = held_out(bound := fit(), X, y)
    truth = results["guarantee"][1]
    unseen = bounds.clopper_pearson(*bound.counts[2:], DELTA)
    return results | {
        "guarantee: independent=True": (fit(independent=True).value, truth),
        "control: equal rows dropped": (unseen, truth),
    }


def coverages(seed: int) -> Outcomes:
    """The error is the same at every margin, so a threshold can only look good."""
    X, y = population("very noisy labels")
    rows = draw(seed, DISTRIBUTIONS["very noisy labels"][3])
    bound = bounds.guarantee(refdag.DAGSVM(), X[rows], y[rows], DELTA, holdout=0.9)
    wrong, margins = bound.model.predict(X) != y, bound.model.margins(X)
    held = np.delete(rows, np.asarray(bound.rows))
    held = held[np.argsort(-margins[held])]
    each = bounds.clopper_pearson(wrong[held].cumsum(), np.arange(len(held)) + 1, DELTA)
    truth = wrong[margins >= margins[held[each.argmin()]]].mean()
    return held_out(bound, X, y) | {
        "control: the best threshold, chosen afterwards": (each.min(), truth)
    }


SAMPLES: dict[str, Callable[[int], Outcomes]] = {
    "separated": partial(independent_rows, "separated"),
    "overlapping": partial(independent_rows, "overlapping"),
    "noisy labels": partial(independent_rows, "noisy labels"),
    "very noisy labels": coverages,
    "unequal groups": grouped_rows,
    "pasted three times": partial(pasted_rows, 1),
    "a third pasted": partial(pasted_rows, 1 / 3),
    "discrete rows": discrete_rows,
}


def study(name: str, trials: int, n_jobs: int = -1) -> dict[str, Floats]:
    """For each bound, (value, true error) in each trial: shape (trials, 2)."""
    tasks = map(delayed(SAMPLES[name]), range(trials))
    outcomes = defaultdict(list)
    for results in tqdm(
        Parallel(n_jobs, return_as="generator")(tasks), name, trials, disable=None
    ):
        for bound, outcome in results.items():
            outcomes[bound].append(outcome)
    return {bound: np.array(pairs) for bound, pairs in outcomes.items()}


def failures(outcomes: Floats) -> int:
    return int(np.sum(outcomes[:, 1] > outcomes[:, 0]))


def passes(outcomes: Floats) -> bool:
    """Whether so many failures are what a rate of δ could give, at the 0.1 % level."""
    return bool(binom.sf(failures(outcomes) - 1, len(outcomes), DELTA) > _LEVEL)


def main() -> None:
    escape_what_cannot_be_printed()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    studies = {name: study(name, trials) for name in SAMPLES}

    rows = [
        (
            name,
            bound,
            "passes" if passes(o) else "FAILS",
            failures(o),
            *(f"{v:.3f}" for v in o.mean(axis=0)),
        )
        for name, outcomes in studies.items()
        for bound, o in outcomes.items()
    ]
    header = (
        "Sample",
        "Bound",
        "Verdict",
        f"Failures in {trials}",
        "Mean bound",
        "Mean truth",
    )
    title = "# The bounds against known errors\n\nWritten by `python bounds/study.py`."
    text = f"{title}\n\n{table(header, rows, 3)}\n"
    print(text)
    Path(__file__).with_name("study.md").write_text(text, encoding="utf-8")

    plot(studies).savefig(Path(__file__).with_name("study.png"), dpi=100)


def plot(studies: dict[str, dict[str, Floats]]) -> Figure:
    """One colour for each kind of bound, which its name begins with."""
    figure = Figure(figsize=(12, 7), layout="constrained")
    axes = figure.subplots(2, len(studies) // 2, sharey=True).ravel()
    dots = {}
    kinds = ["guarantee", "holdout", "disagreement", "control", "compression"]
    for ax, (name, outcomes) in zip(axes, studies.items(), strict=True):
        for bound, o in outcomes.items():
            kind = bound.partition(":")[0].replace("change of pick", "compression")
            colour = colormaps["tab10"](kinds.index(kind))
            (dots[kind],) = ax.plot(o[:, 1], o[:, 0], ".", ms=2, color=colour)
        ax.axline((0, 0), slope=1, color="black", lw=1)
        ax.set(title=name, xlim=0, ylim=(0, 1.02))
    figure.suptitle("One dot for each bound and trial. A dot below the line fails.")
    figure.supxlabel("the truth: the error, or the chance of a change of pick")
    figure.supylabel("the bound")
    figure.legend(dots.values(), dots, loc="outside right center", markerscale=6)
    return figure


if __name__ == "__main__":
    main()
