"""`BayesClassifier.predict_proba` against a loop over the same draws with scipy, on Iris."""

import time

import numpy as np
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_limits

import bnlab


def loop(model: bnlab.BayesClassifier, X: np.ndarray) -> np.ndarray:
    posterior, total = model.idata_.posterior, np.zeros((len(X), 3))
    for k in range(3):
        means = posterior["mean"].values[:, :, k].reshape(-1, 4)
        factors = np.zeros((len(means), 4, 4))
        factors[:, *np.tril_indices(4)] = posterior[f"cholesky_{k}"].values.reshape(-1, 10)
        for mean, covariance in zip(means, factors @ factors.mT, strict=True):
            total[:, k] += multivariate_normal.pdf(X, mean, covariance)
    return total / total.sum(axis=1, keepdims=True)


def seconds(function, *arguments) -> float:
    tries = []
    for _ in range(3):
        started = time.process_time()
        function(*arguments)
        tries.append(time.process_time() - started)
    return min(tries)


def main() -> None:
    X, y = load_iris(return_X_y=True)
    model = bnlab.BayesClassifier(mean_prior="exponential", random_state=42).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), loop(model, X), atol=1e-9)
    with threadpool_limits(1):
        for n_rows in (30, 150, 3_000):
            rows = np.resize(X, (n_rows, 4))
            ours, theirs = seconds(model.predict_proba, rows), seconds(loop, model, rows)
            ours, theirs = 1000 * ours, 1000 * theirs
            print(f"{n_rows} rows: {ours:.1f} ms against {theirs:.0f}, ratio {theirs / ours:.0f}")


if __name__ == "__main__":
    main()
