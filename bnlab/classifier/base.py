"""What the two classifiers share: checks, scaling, and everything that follows from densities."""

import warnings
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

from bnlab.core.arrays import Floats, Ints
from bnlab.core.options import Count, check

Mask = NDArray[np.bool_]
_BLOCK = 1 << 18  # floats in one block of rows: small enough to stay in the processor's cache
_FARTHEST = 1e100  # in standard units; its square is still a float


class NormalClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Subclasses see only the features that vary, as `Z = (X - centre) / scale`.

    NaN is a missing value. Those are summed out, which is right if they are missing at random.
    """

    draws: int
    random_state: Any
    _posteriors: list[Any]  # for each class; `marginal(seen)` gives one over fewer features

    def fit(self, X: Any, y: Any) -> Self:
        """Learn each class's distribution from the features `X[case, feature]` and labels `y`."""
        check("draws", self.draws, Count)
        if y is not None and (n := pd.isna(np.asarray(y, dtype=object)).sum()):
            raise ValueError(f"y contains NaN or None: leave out the {n} unlabelled case(s)")
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(
                "This classifier needs samples of at least 2 classes in the data, but the data "
                f"contains only one class: {self.classes_.tolist()[0]!r}"
            )
        self.class_prior_ = np.bincount(labels) / len(labels)
        self._choose_features(X, labels)
        # A case with no values has counted toward its class's share, and can tell nothing more.
        has_values = ~np.isnan(X[:, self._varies]).all(axis=1)
        X, labels = X[has_values][:, self._varies], labels[has_values]
        self._centre, self._scale = self._units(X, labels)
        Z = (X - self._centre) / self._scale
        seed = int(_random_state(self.random_state).randint(2**31, dtype=np.int64))
        self._fit([Z[labels == k] for k in range(len(self.classes_))], seed)
        self._is_fitted = True
        return self

    def _choose_features(self, X: Floats, labels: Ints) -> None:
        """Set `_varies`, the features to model, and `_fixed`, what `sample` gives for the rest."""
        least, greatest = np.fmin.reduce(X), np.fmax.reduce(X)
        # A feature with one value tells no class from another, and has no variance to learn.
        self._varies, self._fixed = least < greatest, np.where(least == greatest, least, np.nan)
        if not self._varies.any():
            raise ValueError(
                "every feature is constant or missing, so there is nothing to learn from"
            )
        if self._pools_means():
            return
        for k, label in enumerate(self.classes_.tolist()):
            unseen = self._varies & np.isnan(X[labels == k]).all(axis=0)
            if unseen.any():
                lack = f"class {label!r} has no value of {self._names()[unseen].tolist()}"
                self._varies &= ~unseen
                if not self._varies.any():
                    raise ValueError(f"{lack}, which leaves no feature that every class has")
                warnings.warn(f"{lack}, so that is left out for all classes", stacklevel=3)

    def _names(self) -> NDArray[Any]:
        return getattr(self, "feature_names_in_", np.arange(self.n_features_in_))

    def _pools_means(self) -> bool:
        """Whether the other classes say where a class's mean lies, when it has no values."""
        return False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_is_fitted", False)

    def predict_log_proba(self, X: Any) -> Floats:
        """The log of `predict_proba`, which stays finite where a probability rounds to zero."""
        densities = self._by_blocks(self._log_predictive, X, if_empty=0)
        return log_softmax(densities + np.log(self.class_prior_), axis=1)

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
        check_is_fitted(self)

        def shares(marginals: list[Any], Z: Floats) -> Floats:
            log_joint = self._log_densities(marginals, Z) + np.log(self.class_prior_)[:, None, None]
            winners = log_joint.argmax(axis=0)
            return np.column_stack([(winners == k).mean(axis=1) for k in range(len(log_joint))])

        commonest = np.arange(len(self.classes_)) == self.class_prior_.argmax()
        return self._by_blocks(shares, X, if_empty=commonest)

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
        X = np.tile(self._fixed, (n, 1))
        for k in range(len(self.classes_)):
            rows = np.flatnonzero(labels == k)
            Z = self._sample(k, len(rows), rng)
            X[np.ix_(rows, self._varies)] = self._centre + self._scale * Z
        names = getattr(self, "feature_names_in_", None)
        return X if names is None else pd.DataFrame(X, columns=names), self.classes_[labels]

    def _by_blocks(
        self, function: Callable[[list[Any], Floats], Floats], X: Any, if_empty: Any
    ) -> Floats:
        """`function` of the classes' marginals and the scaled rows, or `if_empty` for an empty row.

        Rows that lack the same features go together, a block at a time to keep memory bounded.
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        result = np.full((len(X), len(self.classes_)), if_empty, dtype=np.float64)
        for seen, alike in _patterns(~np.isnan(X)[:, self._varies]):
            marginals = [p if seen.all() else p.marginal(seen) for p in self._posteriors]
            for block in gen_batches(len(alike), max(8, _BLOCK // self._floats_per_row())):
                rows = alike[block]
                with np.errstate(over="ignore"):
                    Z = (X[rows][:, self._varies] - self._centre) / self._scale
                result[rows] = function(marginals, Z[:, seen].clip(-_FARTHEST, _FARTHEST))
        return result

    @abstractmethod
    def _units(self, X: Floats, labels: Ints) -> tuple[Floats, Floats]:
        """The centre and scale of each feature."""

    @abstractmethod
    def _fit(self, classes: list[Floats], seed: int) -> None:
        """Find `_posteriors`, given each class's rows."""

    @abstractmethod
    def _floats_per_row(self) -> int:
        """About how much room predicting one row takes."""

    @abstractmethod
    def _log_predictive(self, marginals: list[Any], Z: Floats) -> Floats:
        """The posterior predictive log density `[row, class]`, up to a constant."""

    @abstractmethod
    def _log_densities(self, marginals: list[Any], Z: Floats) -> Floats:
        """The log density `[class, row, draw]` under posterior draws, up to a constant."""

    @abstractmethod
    def _sample(self, k: int, n: int, rng: np.random.Generator) -> Floats:
        """`n` rows from the posterior predictive of class `k`."""


def root_mean_square(values: Floats) -> Floats:
    """By column, skipping NaN, and with no square that could be too large or small for a float."""
    return np.hypot.reduce(np.abs(np.nan_to_num(values)), axis=0) / np.sqrt(count(values))


def count(values: Floats) -> Ints:
    """By column, the values that are not missing."""
    return (~np.isnan(values)).sum(axis=0)


def _patterns(seen: Mask) -> list[tuple[Mask, Ints]]:
    """Each distinct row of `seen` that has any feature, and the rows that are like it."""
    if seen.all():
        return [(seen[0], np.arange(len(seen)))]
    keys = pd.Series([row.tobytes() for row in seen])
    alike = keys.groupby(keys).indices.values()
    return [(seen[rows[0]], rows) for rows in alike if seen[rows[0]].any()]


def _random_state(seed: Any) -> np.random.RandomState:
    """scikit-learn's kinds of seed, and also a Generator as elsewhere in bnlab."""
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    return check_random_state(seed)
