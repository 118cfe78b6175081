"""Index libraries on the job of natural neighbours: 128 neighbours of each of 50,000 rows."""

import time

import faiss
import numpy as np
import pandas as pd
from harness import hidden_factors, print_table
from pynndescent import NNDescent
from usearch.index import Index as Usearch

from skewless.neighbors.knn import NearestRows, k_nearest

K = 128


def inverted_file(X):
    return k_nearest(X.astype(float), K - 1, "approximate", None)


def faiss_hnsw(X):
    index = faiss.IndexHNSWFlat(X.shape[1], 32)
    index.hnsw.efSearch = K
    index.add(X)
    return index.search(X, K)[1]


def usearch(X):
    index = Usearch(ndim=X.shape[1], metric="l2sq", dtype="f32", expansion_search=K)
    index.add(np.arange(len(X)), X)
    return index.search(X, K).keys


def pynndescent(X):
    return NNDescent(X, n_neighbors=K, random_state=0).neighbor_graph[0]


def main():
    X, records = hidden_factors(50_000, 50).astype(np.float32), []
    truth = NearestRows(X.astype(float), K, "exact", None)(X[:500].astype(float))[:, 1:]
    for search in (inverted_file, faiss_hnsw, usearch, pynndescent):
        start = time.perf_counter()
        first = search(X[:5000])
        warm = time.perf_counter()
        found = search(X)
        seconds = time.perf_counter() - warm
        recall = np.mean([np.isin(*pair).mean() for pair in zip(truth, found, strict=False)])
        same = np.array_equal(first, search(X[:5000]))
        records.append([search.__name__, f"{warm - start:.1f}", f"{seconds:.1f}", recall, same])
    print_table(
        pd.DataFrame(records, columns=["index", "first 5,000", "seconds", "recall", "repeats"])
    )


if __name__ == "__main__":
    main()
