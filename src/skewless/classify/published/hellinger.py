"""A forest of oblique trees that split by Hellinger distance.

Each node searches for the sparse plane that best separates two groups of rows.
"""

import math

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2

from skewless.classify.base import Probabilities, Unweighted
from skewless.classify.published.standardised import Design, gather, project, standardise, unscaled
from skewless.core.arrays.checks import best_layout, check_count
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target
from skewless.core.parallel.kernels import as_rows, kernel
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Mean
from skewless.predictors.oblique import ObliqueTree
from skewless.splitting.splitter import Splitter
from skewless.splitting.stratify import group_numbers
from skewless.thresholds.policy import Threshold

RATE = 0.01
BATCH = 1000
SHARPEST = 4.0
#: The search ends after this many steps that each change the loss by at most `TOLERANCE`.
PATIENCE = 30
TOLERANCE = 1e-5


@kernel
def find_split(
    design: Design, sides: Array, sparsity: float, steps: int, order: Array
) -> tuple[Array, float, Array]:
    """Return the plane's coefficients and intercept, and which rows are above it."""
    rows = np.arange(len(sides))
    w = _descend(design, sides, order, _least_squares(design, rows, 2.0 * sides - 1), 0.0, steps)
    distance = hellinger(project(design, rows, w), sides, SHARPEST)[0]
    penalty = sparsity * distance / max(np.abs(w).sum(), 1e-300)
    w = _descend(design, sides, order, w, penalty, steps)
    coef, intercept = unscaled(design, w)
    return coef, intercept, project(design, rows, w) > 0


@kernel
def hellinger(heights: Array, sides: Array, sharpness: float) -> tuple[float, Array]:
    """Return the squared distance between the groups' soft splits, and its slope in each height."""
    soft = np.empty(len(heights))
    sums = np.zeros(2)
    sizes = np.zeros(2)
    for row in range(len(heights)):
        soft[row] = 1 / (1 + math.exp(-2 * sharpness * heights[row]))  # (1 + tanh) / 2
        sums[int(sides[row])] += soft[row]
        sizes[int(sides[row])] += 1
    r = min(max(sums[0] / max(sizes[0], 1), 1e-9), 1 - 1e-9)
    p = min(max(sums[1] / max(sizes[1], 1), 1e-9), 1 - 1e-9)
    above = math.sqrt(p) - math.sqrt(r)
    below = math.sqrt(1 - p) - math.sqrt(1 - r)
    by_p = (above / math.sqrt(p) - below / math.sqrt(1 - p)) / max(sizes[1], 1)
    by_r = (below / math.sqrt(1 - r) - above / math.sqrt(r)) / max(sizes[0], 1)
    for row in range(len(heights)):
        soft[row] *= 2 * sharpness * (1 - soft[row]) * (by_p if sides[row] else by_r)
    return above**2 + below**2, soft


@kernel
def _least_squares(design: Design, rows: Array, targets: Array) -> Array:
    """Fit `targets` by a few steps of conjugate gradients, which need no dense copy of the rows."""
    residuals = targets.copy()
    gradient = gather(design, rows, targets)
    w = np.zeros(len(gradient))
    direction = gradient
    size = (gradient * gradient).sum()
    enough = 1e-6 * size
    for _ in range(30):
        if size <= enough:
            break
        moved = project(design, rows, direction)
        step = size / (moved * moved).sum()
        w += step * direction
        residuals -= step * moved
        gradient = gather(design, rows, residuals)
        before = size
        size = (gradient * gradient).sum()
        direction = gradient + size / before * direction
    return w


@kernel
def _descend(
    design: Design, sides: Array, order: Array, start: Array, penalty: float, steps: int
) -> Array:
    """Minimise penalty·‖w‖₁ − H by Adam, and return the w that was best at full sharpness."""
    w = start.copy()
    best = start.copy()
    least = np.inf
    last = np.inf
    flat_steps = 0
    mean = np.zeros(len(w))
    square = np.zeros(len(w))
    batches = -(-len(order) // BATCH)
    for step in range(steps):
        rows = order[step % batches :: batches]
        heights = project(design, rows, w)
        sharpness = min(SHARPEST, 0.1 * 1.5 ** min(step // 10, 10))
        distance, slopes = hellinger(heights, sides[rows], sharpness)
        cost = penalty * np.abs(w).sum()
        judged = distance if sharpness == SHARPEST else hellinger(heights, sides[rows], SHARPEST)[0]
        if cost - judged < least:
            least = cost - judged
            best[:] = w
        flat_steps = flat_steps + 1 if abs(cost - distance - last) <= TOLERANCE else flat_steps
        if flat_steps >= PATIENCE:
            break
        last = cost - distance
        gradient = gather(design, rows, slopes)
        early = 1 / (1 - 0.9 ** (step + 1))
        late = 1 / (1 - 0.999 ** (step + 1))
        for at in range(len(w)):
            slope = penalty * np.sign(w[at]) - gradient[at]
            mean[at] += 0.1 * (slope - mean[at])
            square[at] += 0.001 * (slope * slope - square[at])
            w[at] -= RATE * mean[at] * early / (math.sqrt(square[at] * late) + 1e-8)
    return best


#: The share of the rows, columns and labels that each tree draws.
DRAWN = 0.75
#: A tree's vote counts this much more on the labels that it drew.
OWN_WEIGHT = 5
#: Steps of Adam at most, and fewer on a table with more values than `LARGE_TABLE`.
STEPS = 3000
FEWER_STEPS = 500
LARGE_TABLE = 1_000_000


class HellingerForest(Unweighted, Probabilities):
    """Oblique trees whose splits part two clusters of labelsets, by their Hellinger distance.

    It standardises the features itself, and tunes thresholds on out-of-bag scores.

    Parameters
    ----------
    n_estimators : int, default=50
    threshold : policy, default="f1"
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Daniels and Metaxas, "Addressing Imbalance in Multi-Label Classification Using Structured
    Hellinger Forests".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = HellingerForest(10, random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    _f1_rule = "best"

    _scores_held_out_rows = True

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        threshold: Threshold = "f1",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_predictor(
        self, X: Matrix, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        check_count("n_estimators", self.n_estimators)
        groups = group_numbers(splitter.unordered().groups, X.shape[0])
        X = best_layout(X)
        design = standardise(X)
        Y = target.matrix

        def grow(seed: int) -> tuple[ObliqueTree, Array, Array]:
            random = np.random.default_rng(seed)
            seen = np.isin(groups, _draw(groups.max() + 1, random))
            return *_grow(X, design, Y, np.flatnonzero(seen), random), ~seen

        grown = map_threads(grow, draw_seeds(self.random_state, self.n_estimators), self.n_jobs)
        self.estimators_, self._vote_weights, self._left_out = zip(*grown, strict=True)
        outputs = np.tile(np.arange(Y.shape[1]), len(grown))
        return Mean(list(self.estimators_), outputs, np.sum(self._vote_weights, axis=0))

    def _tuning_scores(self, X: Matrix) -> Array:
        """Return the weighted mean over the trees that left each row out; NaN if none did."""
        pairs = zip(self.estimators_, self._left_out, strict=True)
        votes = sum(tree.scores(X) * left_out[:, None] for tree, left_out in pairs)
        weights = np.transpose(self._left_out) @ np.array(self._vote_weights)
        return votes / np.where(weights, weights, np.nan)


def _draw(count: int, random: np.random.Generator) -> Array:
    return np.sort(random.choice(count, math.ceil(DRAWN * count), replace=False))


def _rarity(Y: Array) -> Array:
    return np.log1p(len(Y) / np.maximum((Y == 1).sum(axis=0), 1))


def _grow(
    X: Matrix, design: Design, Y: Array, rows: Array, random: np.random.Generator
) -> tuple[ObliqueTree, Array]:
    """Return a tree whose leaves hold weighted label shares, and its weight on each label."""
    columns = _draw(X.shape[1], random)
    labels = _draw(Y.shape[1], random)
    steps = FEWER_STEPS if np.prod(X.shape) > LARGE_TABLE else STEPS
    width = X.shape[1]
    X = X[:, columns]
    drawn = Y[:, labels]
    rarity = _rarity(drawn[rows])

    def split(rows: Array) -> tuple[Array, Array, float, Array] | None:
        sides = _cluster(drawn[rows], rarity, random)
        if min(sides.sum(), (~sides).sum()) <= 3:
            return None
        part = X[rows]
        used = columns
        if sparse.issparse(part):  # a column that is all zero here could only move the intercept
            present, numbers = np.unique(part.indices, return_inverse=True)
            part = sparse.csr_matrix((part.data, numbers, part.indptr), (len(rows), len(present)))
            used = columns[present]
        local = Design(as_rows(part), design.mean[used], design.scale[used])
        sparsity = min(0.4, math.log1p(len(columns) / len(rows)))
        coef, intercept, above = find_split(
            local, sides, sparsity, steps, random.permutation(len(rows))
        )
        return (used, coef, intercept, above) if 3 <= above.sum() <= len(rows) - 3 else None

    nodes = [rows]
    planes = []
    children = []
    shares = [np.nan_to_num(_shares(Y[rows]))]
    for node, rows in enumerate(nodes):
        plane = split(rows)
        planes.append(plane[:3] if plane else (columns[:0], np.empty(0), 0.0))
        children.append(len(nodes) if plane else 0)
        for side in (rows[~plane[3]], rows[plane[3]]) if plane else ():
            own = _shares(Y[side])
            nodes.append(side)
            shares.append(np.where(np.isnan(own), shares[node], own))

    used, coef, intercepts = zip(*planes, strict=True)
    entries = np.concatenate(coef), np.concatenate(used), np.cumsum([0, *map(len, used)])
    weights = np.where(np.isin(np.arange(Y.shape[1]), labels), OWN_WEIGHT, 1.0)
    matrix = sparse.csr_matrix(entries, (len(nodes), width))
    tree = ObliqueTree(matrix, np.array(intercepts), np.array(children), weights * shares)
    return tree, weights


def _shares(Y: Array) -> Array:
    known = (Y >= 0).sum(axis=0)
    return (Y == 1).sum(axis=0) / np.where(known, known, np.nan)


def _cluster(Y: Array, rarity: Array, random: np.random.Generator) -> Array:
    """Part the rows in two by their labels, of which the rare ones weigh most."""
    usable = np.minimum((Y == 1).sum(axis=0), (Y == 0).sum(axis=0)) >= 2
    if len(Y) < 8 or not usable.any():
        return np.zeros(len(Y), bool)
    here = _rarity(Y[:, usable])
    points = (Y[:, usable] == 1) * (here / here.max() + rarity[usable]) / 2
    return kmeans2(points, 2, iter=5, minit="++", check_finite=False, rng=random)[1] == 1
