"""Do the bounds below 1 fail no more often than δ? A seeded study on known errors.

    python bounds/study.py [--trials 1000]

Each distribution is a finite list of labelled points, drawn from uniformly. A model's
true error is therefore exactly its error on the whole list.

A compression bound is far above the error, so a wrong ε would pass that comparison. It
is also compared with what it really bounds: the chance that a new row changes the pick.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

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
from refdag.estimators.training.compression_set import ON_MARGIN

DELTA = 0.05
POPULATION = 5000
CONTROLS = (
    "control: training rows as holdout",
    "control: k/m for a change of pick",
    "control: both stages' errors as one holdout",
)
UNLABELLED = 1000
SECOND_STAGE, FIRST_ERROR = 120, 0.3  # for the worst learner
_LEVEL = 1e-3  # at which too many failures are no longer put down to chance

# Name: the classes, their spread, the share of labels redrawn, and the training rows.
DISTRIBUTIONS = {
    "separated": (3, 0.35, 0.0, 300),
    "overlapping": (4, 0.6, 0.0, 200),
    "noisy labels": (3, 0.4, 0.1, 100),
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


def changes_pick(model: refdag.DAGSVM, X: Floats, y: Ints) -> Bools:
    """Whether each row, if it joined the picked rows, would change the pick.

    It would if it is on or inside the margin of a node of its class. That presumes
    that a free support vector fixes each bias; a test compares it with refits.
    """
    first, second = np.triu_indices(len(model.classes_), 1)
    sign = (y[:, None] == first) * 1.0 - (y[:, None] == second)
    margins = np.where(sign, sign * model.pairwise_decision_function(X), np.inf)
    return np.asarray(margins.min(axis=1) <= 1 + ON_MARGIN)


def trial(name: str, seed: int) -> dict[str, tuple[float, float]]:
    """Each bound on one fresh sample, with the true value that it speaks of."""
    X, y = population(name)
    train, held = np.random.default_rng([1, seed]).integers(
        POPULATION, size=(2, DISTRIBUTIONS[name][3])
    )
    sample = X[train], y[train]
    models = {
        "DAGSVM, defaults": refdag.DAGSVM(),
        "DAGSVM, fixed gamma": refdag.DAGSVM(C=100, gamma=1),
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
    results[CONTROLS[0]] = (
        bounds.holdout_bound(models[key], *sample, DELTA).value,
        errors[key],
    )
    bound = bounds.compression_bound(models[key], DELTA)
    chance = float(changes_pick(models[key], X, y).mean())
    results[f"change of pick: {key}"] = bound.value, chance
    results[CONTROLS[1]] = bound.k / bound.m, chance

    staged = bounds.guarantee(refdag.DAGSVM(), *sample, DELTA)
    wrong = staged.model.predict(X) != y
    results["two-stage: DAGSVM, defaults"] = staged.value, wrong.mean()
    each = [(b.value, wrong[y == c].mean()) for c, b in staged.by_class.items()]
    results["two-stage: the class nearest to failing"] = min(
        each, key=lambda p: p[0] - p[1]
    )
    key = "DAGSVM, defaults"
    new = np.random.default_rng([2, seed]).integers(POPULATION, size=UNLABELLED)
    twin = bounds.disagreement_bound(models[key], *sample, X[new], DELTA)
    results[f"disagreement: {key}"] = twin.value, errors[key]
    return results


@cache
def _worst_late_error(
    early: int, n: int, formula: Callable[[int, Ints, int], Floats]
) -> float:
    """The q on the first model's right rows with which a bound most often fails."""
    late = np.arange(n - early + 1)
    q = np.clip(
        (formula(early, late, n) - FIRST_ERROR) / (1 - FIRST_ERROR) + 1e-9, 0, 1
    )
    return float(q[np.argmax(binom.cdf(late, n - early, q) * (q < 1))])


def _summed(early: int, late: Ints, n: int) -> Floats:
    return np.asarray(bounds.clopper_pearson(early + late, n, DELTA))


def against_adversary(random: np.random.Generator) -> dict[str, tuple[float, float]]:
    """The worst learner that the proof allows, in place of an SVM.

    Its second model errs wherever the first does, and on a share q of the other rows.
    It chooses q after seeing the first model's errors, so as to break the bound.
    """
    n, results = SECOND_STAGE, {}
    early = int(random.binomial(n, FIRST_ERROR))
    for name, formula in (
        ("two-stage", bounds.two_stage_bound),
        (CONTROLS[2], _summed),
    ):
        q = _worst_late_error(early, n, formula)
        value = float(formula(early, random.binomial(n - early, q, 1), n)[0])
        results[name] = value, FIRST_ERROR + (1 - FIRST_ERROR) * q
    return results


def study(name: str, trials: int, n_jobs: int = -1) -> dict[str, Floats]:
    """For each bound, (value, true error) in each trial: shape (trials, 2)."""
    tasks = (delayed(trial)(name, seed) for seed in range(trials))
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
    studies = {name: study(name, trials) for name in DISTRIBUTIONS}
    random = np.random.default_rng(3)
    duels = [against_adversary(random) for _ in range(trials)]
    worst = {bound: np.array([duel[bound] for duel in duels]) for bound in duels[0]}

    rows = [
        (
            name,
            bound,
            "passes" if passes(o) else "FAILS",
            failures(o),
            *(f"{v:.3f}" for v in o.mean(axis=0)),
        )
        for name, outcomes in (studies | {"the worst learner": worst}).items()
        for bound, o in outcomes.items()
    ]
    header = (
        "Distribution",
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

    figure = Figure(figsize=(11, 6), layout="constrained")
    for ax, (name, outcomes) in zip(
        figure.subplots(1, len(studies)), studies.items(), strict=True
    ):
        ax.set_prop_cycle(color=colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
        for bound, o in outcomes.items():
            ax.plot(o[:, 1], o[:, 0], ".", ms=2, label=bound)
        ax.axline((0, 0), slope=1, color="black", lw=1)
        ax.set(
            title=name,
            xlabel="the truth: error, or chance of a change",
            ylabel="bound",
            xlim=0,
            ylim=(0, 1),
        )
    figure.suptitle("One dot for each trial. A dot below the line is a failure.")
    figure.legend(
        *ax.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        markerscale=6,
        frameon=False,
    )
    figure.savefig(Path(__file__).with_name("study.png"), dpi=100)


if __name__ == "__main__":
    main()
