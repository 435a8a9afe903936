"""alba's strategies as a pool query strategy of scikit-activeml."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skactiveml.base import SingleAnnotatorPoolQueryStrategy
from skactiveml.utils import MISSING_LABEL, ExtLabelEncoder
from sklearn.base import clone

from . import select


class AlbaStrategy(SingleAnnotatorPoolQueryStrategy):  # type: ignore[misc]
    """Queries with `alba.select(strategy, **options)`, taking the rows of X as embeddings.

    `classes` lists all class labels. The default is those of the classifier, or else those in y.
    """

    def __init__(
        self,
        strategy: str = "auto",
        options: Mapping[str, Any] | None = None,
        classes: ArrayLike | None = None,
        missing_label: object = MISSING_LABEL,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.strategy = strategy
        self.options = options
        self.classes = classes

    def query(
        self,
        X: Any,
        y: Any,
        clf: Any = None,
        fit_clf: bool = True,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> NDArray[np.int64] | tuple[NDArray[np.int64], NDArray[np.float64]]:
        """`clf` gives the probabilities; the default is softmax regression on X. `candidates` are
        indices into X. alba has no scores, so each step's utilities are 1 for its selected sample,
        0 for the other candidates, and NaN elsewhere.
        """
        X, y, candidates, batch_size, return_utilities = self._validate_data(
            X, y, candidates, batch_size, return_utilities
        )
        _, candidate_indices = self._transform_candidates(
            candidates, np.empty((len(X), 0)), y, enforce_mapping=True, allow_only_unlabeled=True
        )
        if clf is not None and fit_clf:
            clf = clone(clf).fit(X, y)
        classes = self.classes if clf is None else clf.classes_
        labels = ExtLabelEncoder(classes, self.missing_label_).fit_transform(y)
        # The pool is the labeled samples and the candidates.
        pool_indices = np.union1d(np.flatnonzero(labels >= 0), candidate_indices)
        pool = X if len(pool_indices) == len(X) else X[pool_indices]
        arguments: dict[str, Any] = {
            "embeddings": pool.reshape(len(pool), -1),
            "probs": None if clf is None else clf.predict_proba(pool),
            "labels": labels[pool_indices],
            "classes": None if classes is None else np.size(classes),
            "seed": self.random_state_.randint(np.iinfo(np.int32).max),
            **(self.options or {}),
        }
        indices: NDArray[np.int64] = pool_indices[select(self.strategy, batch_size, **arguments)]
        if not return_utilities:
            return indices
        utilities = np.full((batch_size, len(X)), np.nan)
        utilities[:, candidate_indices] = 0
        for step, index in enumerate(indices):
            utilities[step, index] = 1
            utilities[step + 1 :, index] = np.nan
        return indices, utilities
