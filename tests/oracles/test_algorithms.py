"""Strategies against scikit-activeml, and their parts against scikit-learn and SciPy."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, optimize, stats
from scipy.sparse import csgraph
from skactiveml import pool
from skactiveml.base import SkactivemlClassifier
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

# Real features: the 8 x 8 digits that scikit-learn ships, with noise to break their ties.
DIGITS, TRUE_LABELS = load_digits(return_X_y=True)
POINTS = normalize(DIGITS + np.random.default_rng(0).normal(0, 0.01, DIGITS.shape)).astype(
    np.float32
)
LABELS = np.where(np.arange(len(TRUE_LABELS)) < 30, TRUE_LABELS, -1)
PROBABILITIES = (
    LogisticRegression(C=10)
    .fit(POINTS[:30], TRUE_LABELS[:30])
    .predict_proba(POINTS)
    .astype(np.float32)
)
COMMON = {"missing_label": -1, "random_state": 0}


class FixedProbabilityClassifier(SkactivemlClassifier):
    """Looks up the probabilities of the rows whose numbers it is given."""

    def fit(self, X, y, sample_weight=None):
        return self

    def predict_proba(self, X):
        return PROBABILITIES[X[:, 0].astype(int)].astype(float)


@pytest.fixture
def select(alba):
    def run(strategy, budget, *settings, points=POINTS, labels=LABELS, probabilities=PROBABILITIES):
        np.save("E", points), np.save("Y", labels), np.save("P", probabilities)
        files = ["--embeddings=E.npy", "--labels=Y.npy", "--probs=P.npy"]
        return alba(
            "select",
            "--strategy",
            strategy,
            "--budget",
            budget,
            *files,
            *[f"--set={s}" for s in settings],
        )["rows"]

    return run


@pytest.mark.parametrize(
    "strategy, peer_method",
    [
        ("least-confidence", "least_confident"),
        ("margin", "margin_sampling"),
        ("entropy", "entropy"),
    ],
)
def test_uncertainty(select, strategy, peer_method):
    numbers = np.arange(len(LABELS))[:, None]
    classifier = FixedProbabilityClassifier(classes=range(10), missing_label=-1)
    expected = pool.UncertaintySampling(peer_method, **COMMON).query(
        numbers, LABELS, classifier, fit_clf=False, batch_size=40
    )
    assert select(strategy, 40) == expected.tolist()


def test_bald_and_batchbald(select):
    passes = np.random.default_rng(0).dirichlet(np.full(3, 2.0), (30, 200))
    arrays = {"points": POINTS[:200], "labels": np.full(200, -1), "probabilities": passes}
    utilities = pool.batch_bald(passes, batch_size=3, n_MC_samples=1000, random_state=0)
    assert select("batchbald", 3, **arrays) == np.nanargmax(utilities, axis=1).tolist()
    assert select("bald", 20, **arrays) == np.argsort(-utilities[0])[:20].tolist()


def test_coreset(select):
    assert (
        select("coreset", 60)
        == pool.CoreSet(**COMMON).query(POINTS, LABELS, batch_size=60).tolist()
    )


def test_maxherding(select):
    strategy = pool.MaxHerding(metric="rbf", metric_dict={"gamma": 1.0}, **COMMON)
    assert (
        select("maxherding", 30)
        == strategy.query(POINTS.astype(float), LABELS, batch_size=30).tolist()
    )


def test_probcover(select):
    """scikit-activeml breaks ties at random, so each pick is checked against its utilities."""
    labels = LABELS.copy()
    for selected_index in select("probcover", 12, "delta=0.35"):
        strategy = pool.ProbCover(n_classes=10, deltas=[0.35], **COMMON)
        _, utilities = strategy.query(POINTS, labels, return_utilities=True)
        assert selected_index == np.nanargmax(utilities[0])
        labels[selected_index] = 0


@pytest.mark.parametrize("dtype", ["f2", "f8", ">f4", "i4", "i8", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_every_array_type_gives_the_same_picks(select, dtype, order):
    expected = select("coreset", 20, points=DIGITS.astype(np.float32))
    assert select("coreset", 20, points=DIGITS.astype(dtype, order=order)) == expected


def test_external_example(select):
    script = Path(__file__).resolve().parents[2] / "tools/examples/farthest.py"
    distances = np.where(LABELS < 0, np.linalg.norm(POINTS - POINTS.mean(0), axis=1), 0)
    assert (
        select("external", 5, f"command={json.dumps([sys.executable, str(script)])}")
        == np.argsort(-distances)[:5].tolist()
    )


def test_kmeans_from_same_centers_matches_sklearn(run_driver):
    run_driver("kmeans", points=POINTS, centres=POINTS[:25])
    expected = KMeans(25, init=POINTS[:25], n_init=1, tol=0).fit(POINTS.astype(float))
    assert np.load("clusters.npy").tolist() == expected.labels_.tolist()
    assert np.load("inertia.npy")[0] == pytest.approx(expected.inertia_, rel=1e-5)


def test_kmeans_from_its_own_seeds(run_driver):
    actual = [
        run_driver("kmeans", points=POINTS, k=20, seed=seed) or np.load("inertia.npy")[0]
        for seed in range(12)
    ]
    expected = [KMeans(20, n_init=1, random_state=seed).fit(POINTS).inertia_ for seed in range(12)]
    assert np.mean(actual) < 1.01 * np.mean(expected)


@pytest.mark.parametrize("count, c", [(12, 100), (300, 1), (1797, 100), (500, 1e4)])
def test_linear_learner_matches_sklearn(run_driver, count, c):
    run_driver(
        "probe", points=POINTS[:count], labels=TRUE_LABELS[:count].astype(np.int32), classes=11, c=c
    )
    head = np.load("head.npy").astype(float)
    logits = POINTS @ head[:-11].reshape(11, -1).T + head[-11:]
    actual = np.exp(logits - logits.max(1, keepdims=True))
    actual /= actual.sum(1, keepdims=True)
    model = LogisticRegression(C=c, tol=1e-10, max_iter=10000).fit(
        POINTS[:count].astype(float), TRUE_LABELS[:count]
    )
    assert np.abs(actual[:, :10] - model.predict_proba(POINTS)).max() < (2e-3 if c <= 100 else 5e-2)
    assert actual[:, 10].max() == 0


@pytest.mark.parametrize("pieces", [1, 3])
def test_laplacian_eigenpairs_match_scipy(run_driver, pieces):
    points = POINTS + 10 * np.minimum(np.arange(len(POINTS)) // 800, pieces - 1)[:, None].astype(
        np.float32
    )
    run_driver("spectral", points=points, count=12)
    graph = kneighbors_graph(points.astype(float), 10)
    laplacian = csgraph.laplacian((graph + graph.T) / 2).toarray()
    values, vectors = np.load("values.npy"), np.load("vectors.npy").reshape(-1, 12)
    assert values == pytest.approx(linalg.eigvalsh(laplacian, subset_by_index=(0, 11)), abs=1e-7)
    assert np.abs(laplacian @ vectors - vectors * values).max() < 1e-5
    assert np.abs(vectors.T @ vectors - np.eye(12)).max() < 1e-5


@pytest.mark.parametrize("size", [1, 2, 10, 60])
def test_assignment_matches_scipy(run_driver, size):
    scores = np.random.default_rng(size).integers(0, 6, (size, size)).astype(float)
    run_driver("assignment", scores=scores)
    columns = np.load("columns.npy")
    assert sorted(columns) == list(range(size))
    assert (
        scores[range(size), columns].sum()
        == scores[optimize.linear_sum_assignment(scores, maximize=True)].sum()
    )


@pytest.mark.parametrize("seeds", [2, 3, 4, 11, 100])
def test_statistics_match_scipy(run_driver, seeds):
    samples = np.random.default_rng(seeds).normal(np.arange(6)[:, None] / 3, 1, (6, seeds))
    run_driver("statistics", samples=samples)
    p = stats.ttest_rel(samples[1:], samples[0], axis=1).pvalue
    holm = np.minimum(np.maximum.accumulate(np.sort(p) * np.arange(5, 0, -1)), 1)[
        p.argsort().argsort()
    ]
    gains = samples[1:] - samples[0]
    assert np.load("statistics.npy") == pytest.approx(
        [*gains.mean(1), *stats.sem(gains, axis=1), *p, *holm], rel=1e-6, abs=1e-12
    )
