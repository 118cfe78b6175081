"""Two one-thread Dask workers against one, and a search over blocks against the local one."""

import dask.array as da
from distributed import Client, LocalCluster
from harness import DATA, best_times, hidden_factors, report_ratio

import skewless as sk

METHODS = ["plain", "nanuml-50", "nanuml-100", "auto", "ecc:n_chains=3", "mlknn"]


def main():
    data, X, times = sk.read(DATA / "multilabel" / "yeast.arff"), hidden_factors(60_000, 50), []
    for workers in (1, 2):
        how = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, **how) as cluster, Client(cluster) as client:
            sk.compare(
                data.take(range(200)), METHODS, folds=2, scheduler=client
            )  # loads the kernels
            times += best_times(lambda: sk.compare(data, METHODS, scheduler=client), rounds=1)
            if workers == 2:
                sk.NaturalNeighbors().fit(da.from_array(X[:2000], (500, -1)))
                works = [
                    lambda r=rows: sk.NaturalNeighbors().fit(r)
                    for rows in (da.from_array(X, (10_000, -1)), X)
                ]
                spread, local = best_times(*works, rounds=1)
    report_ratio("comparing on yeast, two workers against one", times[1], times[0], 1.6)
    print(
        f"60,000 × 50 in six blocks on two workers: {spread:.1f} s; in one process: {local:.1f} s"
    )


if __name__ == "__main__":
    main()
