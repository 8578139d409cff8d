#!/usr/bin/env python3
"""kehai's solver beside scikit-learn's lbfgs, each on one thread, on one simulated ridge logistic problem:
1,000,000 rows, 50,000 columns of skewed popularity, and about 15 ones a row. Needs scikit-learn."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

ROWS, COLUMNS, DRAWS, RIDGE = 1_000_000, 50_000, 16, 1.0


def problem() -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    popularity = 1 / np.arange(1, COLUMNS + 1)
    columns = rng.choice(COLUMNS, ROWS * DRAWS, p=popularity / popularity.sum())
    x = csr_matrix((np.ones(len(columns)), columns, np.arange(ROWS + 1) * DRAWS), shape=(ROWS, COLUMNS))
    x.sum_duplicates()
    x.data[:] = 1
    return x, rng.random(ROWS) < expit(x @ rng.normal(0, 0.5, COLUMNS) - 3)


def write(path: Path, x: Any, y: Any) -> None:
    with path.open("w") as file:
        for label, start, end in zip(y, x.indptr, x.indptr[1:]):
            file.write(" ".join(map(str, [int(label), *x.indices[start:end].tolist()])) + "\n")


def scikit_learn(x: Any, y: Any, tolerance: float) -> tuple[float, float]:
    """Seconds, and the objective reached."""
    with threadpool_limits(1):
        began = time.perf_counter()
        fit = LogisticRegression(C=1 / RIDGE, tol=tolerance, max_iter=5000).fit(x, y)
        seconds = time.perf_counter() - began
    logits = fit.decision_function(x)
    return seconds, float((np.logaddexp(0, logits) - y * logits).sum() + RIDGE * (fit.coef_**2).sum() / 2)


def kehai(path: Path, goal: float) -> tuple[float, float]:
    command = ["cargo", "bench", "-q", "--bench", "solver", "--", str(path), str(COLUMNS), str(RIDGE), str(goal)]
    output = subprocess.check_output(command, env=os.environ | {"RAYON_NUM_THREADS": "1"}, text=True)
    seconds, objective = map(float, output.split())
    return seconds, objective


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tolerances", type=float, nargs="+", default=[1e-4, 1e-6], help="scikit-learn's tol")
    tolerances = parser.parse_args().tolerances
    x, y = problem()
    print(f"{x.nnz / ROWS:.1f} ones a row; {y.mean():.1%} of rows convert")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "problem.txt"
        write(path, x, y)
        for tolerance in tolerances:
            theirs, goal = scikit_learn(x, y, tolerance)
            ours, reached = kehai(path, goal)
            print(f"tol {tolerance:g}: scikit-learn {theirs:.2f} s to {goal:.1f}; ", end="")
            print(f"kehai {ours:.2f} s to {reached:.1f}; {theirs / ours:.1f}x as fast")


if __name__ == "__main__":
    main()
