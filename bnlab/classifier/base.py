"""What the two classifiers share: checks, scaling, and everything that follows from densities."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from bnlab.core.arrays import Floats
from bnlab.core.options import Count, check

Ints = NDArray[np.intp]
_BLOCK = 1 << 18  # floats in one block of rows: small enough to stay in the processor's cache
_FARTHEST = 1e100  # in standard units; its square is still a float


class NormalClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Subclasses see only the features that vary, as `Z = (X - centre) / scale`."""

    draws: int
    random_state: Any

    def fit(self, X: Any, y: Any) -> Self:
        """Learn each class's distribution from the features `X[case, feature]` and labels `y`."""
        check("draws", self.draws, Count)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(
                "This classifier needs samples of at least 2 classes in the data, but the data "
                f"contains only one class: {self.classes_.tolist()[0]!r}"
            )
        self.class_prior_ = np.bincount(labels) / len(labels)
        # A feature with one value tells no class from another, and has no variance to learn.
        self._varies, self._first_case = (X[0] != X).any(axis=0), X[0].copy()
        if not self._varies.any():
            raise ValueError("every feature is constant, so there is nothing to learn from")
        X = X[:, self._varies]
        self._centre, self._scale = self._units(X, labels)
        Z = (X - self._centre) / self._scale
        seed = int(_random_state(self.random_state).randint(2**31, dtype=np.int64))
        self._fit([Z[labels == k] for k in range(len(self.classes_))], seed)
        self._is_fitted = True
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_is_fitted", False)

    def predict_log_proba(self, X: Any) -> Floats:
        """The log of `predict_proba`, which stays finite where a probability rounds to zero."""
        log_joint = self._by_blocks(self._log_predictive, X) + np.log(self.class_prior_)
        return log_softmax(log_joint, axis=1)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's posterior predictive probability, `[case, class]` as in `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each case."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def vote_shares(self, X: Any) -> Floats:
        """The share of posterior draws in which each class is the most probable.

        This is how sure the model is of its decision, not the probability of the class.
        """

        def shares(Z: Floats) -> Floats:
            log_joint = self._log_densities(Z) + np.log(self.class_prior_)[:, None, None]
            winners = log_joint.argmax(axis=0)
            return np.column_stack([(winners == k).mean(axis=1) for k in range(len(log_joint))])

        return self._by_blocks(shares, X)

    def decide(self, X: Any, loss: Any) -> NDArray[Any]:
        """The decision of least expected loss, where `loss[i][j]` is for deciding j when i is true.

        An array follows `classes_` both ways. A DataFrame goes by its labels, and its columns may
        be any actions, such as "ask again".
        """
        check_is_fitted(self)
        actions, classes = self.classes_, self.classes_.tolist()
        if isinstance(loss, pd.DataFrame):
            if len(loss) != len(classes) or set(loss.index) != set(classes):
                raise ValueError(f"the rows of loss must be {classes}, not {loss.index.tolist()}")
            actions, loss = loss.columns.to_numpy(), loss.reindex(classes)
        loss = check_array(loss, dtype=np.float64, input_name="loss")
        if loss.shape != (len(classes), len(actions)):
            raise ValueError(f"loss must be {len(classes)} by {len(actions)}, not {loss.shape}")
        return actions[(self.predict_proba(X) @ loss).argmin(axis=1)]

    def sample(self, n: int, *, random_state: Any = None) -> tuple[Any, NDArray[Any]]:
        """New cases `(X, y)` from the posterior predictive. X is a frame if it was one in `fit`."""
        check_is_fitted(self)
        n = check("n", n, Count)
        rng = np.random.default_rng(_random_state(random_state).randint(2**31, dtype=np.int64))
        labels = rng.choice(len(self.classes_), size=n, p=self.class_prior_)
        X = np.tile(self._first_case, (n, 1))
        for k in range(len(self.classes_)):
            rows = np.flatnonzero(labels == k)
            Z = self._sample(k, len(rows), rng)
            X[np.ix_(rows, self._varies)] = self._centre + self._scale * Z
        names = getattr(self, "feature_names_in_", None)
        return X if names is None else pd.DataFrame(X, columns=names), self.classes_[labels]

    def _by_blocks(self, function: Callable[[Floats], Floats], X: Any) -> Floats:
        """`function` of the scaled rows, a block at a time so that memory stays bounded."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        result = np.empty((len(X), len(self.classes_)))
        for rows in gen_batches(len(X), max(8, _BLOCK // self._floats_per_row())):
            with np.errstate(over="ignore"):
                Z = (X[rows, self._varies] - self._centre) / self._scale
            result[rows] = function(Z.clip(-_FARTHEST, _FARTHEST))
        return result

    @abstractmethod
    def _units(self, X: Floats, labels: Ints) -> tuple[Floats, Floats]:
        """The centre and scale of each feature."""

    @abstractmethod
    def _fit(self, classes: list[Floats], seed: int) -> None:
        """Find the posterior, given each class's rows."""

    @abstractmethod
    def _floats_per_row(self) -> int:
        """About how much room predicting one row takes."""

    @abstractmethod
    def _log_predictive(self, Z: Floats) -> Floats:
        """The posterior predictive log density `[row, class]`, up to a constant."""

    @abstractmethod
    def _log_densities(self, Z: Floats) -> Floats:
        """The log density `[class, row, draw]` under posterior draws, up to a constant."""

    @abstractmethod
    def _sample(self, k: int, n: int, rng: np.random.Generator) -> Floats:
        """`n` rows from the posterior predictive of class `k`."""


def root_mean_square(values: Floats) -> Floats:
    """By column, without squaring anything large or small enough to leave the floats."""
    return np.hypot.reduce(np.abs(values), axis=0) / np.sqrt(len(values))


def _random_state(seed: Any) -> np.random.RandomState:
    """scikit-learn's kinds of seed, and also a Generator as elsewhere in bnlab."""
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    return check_random_state(seed)
