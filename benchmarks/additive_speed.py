"""The default on continuous data, against DirectLiNGAM and a kernel PC. `uv sync --group peers`."""

import resource
import time
import warnings

import andrey
import pandas as pd
from threadpoolctl import threadpool_limits

import bnlab


def peer(search, **options):
    def run(data: pd.DataFrame) -> bnlab.Graph:
        marks = search(data, **options).structure.to_pcalg().T
        return bnlab.as_graph(pd.DataFrame(marks > 0, data.columns, data.columns))

    return run


OURS = {"bnlab": bnlab.learn}
LINGAM = OURS | {"DirectLiNGAM": peer(andrey.direct_lingam)}
KERNEL = OURS | {"PC with KCI": peer(andrey.pc, indep_test="kci", alpha=0.01)}
RACES = [
    (10, 500, {"mechanism": "additive"}, KERNEL),
    (50, 1000, {"errors": "exponential"}, LINGAM),
    (50, 1000, {"columns": "mixed"}, OURS),
    (200, 1000, {"errors": "exponential"}, LINGAM),
    (200, 1000, {"columns": "mixed"}, OURS),
    (20, 100_000, {"errors": "exponential"}, LINGAM),
    (20, 100_000, {"columns": "mixed"}, OURS),
]


def main() -> None:
    for n_variables, n_cases, options, runners in RACES:
        data, truth = bnlab.simulate("sem", n_cases, seed=0, n_variables=n_variables, **options)
        for name, run in runners.items():
            run(data.iloc[:100, :4])  # which compiles
            started = time.process_time()
            graph = run(data)
            seconds = time.process_time() - started
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            f1 = bnlab.compare(truth, graph).undirected_f1
            print(
                f"{n_variables} x {n_cases:,} {options} {name}: {seconds:.2f} CPU s, F1 {f1:.2f}, "
                f"{peak:.2f} GB so far",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
