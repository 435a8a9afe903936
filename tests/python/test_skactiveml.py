import numpy as np
import pytest
from skactiveml.classifier import ParzenWindowClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.base import clone


@pytest.fixture
def create_strategy(package):
    from alba.skactiveml import AlbaStrategy

    return lambda *arguments, **keywords: clone(AlbaStrategy(*arguments, **keywords))


@pytest.mark.parametrize("candidates", [None, np.arange(50, 200, 3)])
def test_margin_with_string_labels_equals_uncertainty_sampling(
    create_strategy, embeddings, labels, candidates
):
    samples = embeddings[:, :3]
    names = np.array(["cat", "dog", "owl", "none"])[labels]
    classifier = ParzenWindowClassifier(classes=["cat", "dog", "owl"], missing_label="none")
    arguments = {"clf": classifier, "candidates": candidates, "batch_size": 5}
    expected = UncertaintySampling("margin_sampling", missing_label="none").query(
        samples, names, **arguments
    )
    indices, utilities = create_strategy("margin", missing_label="none").query(
        samples, names, return_utilities=True, **arguments
    )
    assert indices.tolist() == expected.tolist() == np.nanargmax(utilities, 1).tolist()
    candidate_count = 188 if candidates is None else len(candidates)
    assert np.isfinite(utilities).sum(1).tolist() == [candidate_count - step for step in range(5)]


def test_query_without_labels_depends_on_random_state(create_strategy, embeddings):
    first, repeated, other = (
        create_strategy("random", random_state=seed)
        .query(embeddings, np.full(200, np.nan), batch_size=9)
        .tolist()
        for seed in (0, 0, 1)
    )
    assert first == repeated != other
