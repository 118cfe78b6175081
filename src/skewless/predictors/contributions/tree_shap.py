"""Exact Shapley values of trees, against each of some background rows.

Lundberg et al., "From Local Explanations to Global Understanding with Explainable AI for Trees",
call this interventional TreeSHAP.
"""

import numpy as np

from skewless.core.parallel.kernels import Rows, as_rows, kernel
from skewless.core.types import Array
from skewless.predictors.trees import Trees

#: Whose values a group of features has on the way to a node.
_UNDECIDED = 0
_ROW = 1
_BACKGROUND = 2


def tree_shap(trees: Trees, X: Array, background: Array, weights: Array, groups: Array) -> Array:
    """Return rows × background × features Shapley values of a weighted sum of the outputs.

    `weights` is rows × background × outputs. Features with one number in `groups` are one player,
    whose value is shared between those of them that the trees split on.
    """
    values = np.zeros((len(X), len(background), X.shape[1]))
    nodes = np.column_stack([trees.left, trees.right, trees.features]).astype(np.int32)
    _add_trees(
        np.require(X, np.float64, ["C", "W"]),
        np.require(background, np.float64, ["C", "W"]),
        np.array(weights, np.float64, order="C"),
        groups.astype(np.int64),
        trees.roots.astype(np.int64),
        nodes,
        trees.thresholds.astype(np.float64),
        as_rows(trees.leaves.astype(np.float64)),
        values,
    )
    return values / len(trees.roots) if trees.average else values


@kernel
def _add_trees(
    X: Array,
    background: Array,
    weights: Array,
    groups: Array,
    roots: Array,
    nodes: Array,
    thresholds: Array,
    leaves: Rows,
    values: Array,
) -> None:
    """Visit each leaf that some mix of a row and a background row reaches.

    A fork is a node where the two take different branches, and whose group is still undecided. The
    row's branch is taken first. Say that the path to a leaf follows the row at `a` forks and the
    background row at `b`. Each of the `a` groups gains the leaf's value / (a × C(a + b, a)), and
    each of the `b` groups loses its value / (b × C(a + b, a)). `gain` and `loss` sum those shares
    below the latest fork.
    """
    n_groups = groups.max() + 1
    sides = np.zeros(n_groups, np.int8)
    forks = np.empty((n_groups, 2), np.int64)  # the feature, and the background row's branch
    saved = np.empty((n_groups, 3))  # the binomial, and the gain and loss of the row's branch
    for root in roots:
        for row in range(len(X)):
            for other in range(len(background)):
                node = np.uint32(root)
                n_forks = 0
                a = 0
                binomial = 1.0
                while True:
                    while nodes[node, 2] >= 0:
                        feature = np.uint32(nodes[node, 2])
                        goes_right = X[row, feature] > thresholds[node]
                        other_goes_right = background[other, feature] > thresholds[node]
                        # Most nodes of sparse rows. A branch lets the processor run ahead.
                        if not (goes_right | other_goes_right):
                            node = np.uint32(nodes[node, 0])
                            continue
                        own_branch = np.uint32(nodes[node, np.uint32(goes_right)])
                        branch = np.uint32(nodes[node, np.uint32(other_goes_right)])
                        side = sides[groups[feature]]
                        node = branch if side == _BACKGROUND else own_branch
                        if side == _UNDECIDED and own_branch != branch:
                            sides[groups[feature]] = _ROW
                            forks[n_forks, 0] = feature
                            forks[n_forks, 1] = branch
                            saved[n_forks, 0] = binomial
                            n_forks += 1
                            a += 1
                            binomial *= n_forks / a

                    leaf = nodes[node, 1]
                    value = 0.0
                    for entry in range(leaves.starts[leaf], leaves.starts[leaf + 1]):
                        value += leaves.values[entry] * weights[row, other, leaves.columns[entry]]
                    gain = value / (max(a, 1) * binomial)
                    loss = value / (max(n_forks - a, 1) * binomial)

                    while n_forks and sides[groups[forks[n_forks - 1, 0]]] == _BACKGROUND:
                        n_forks -= 1
                        values[row, other, forks[n_forks, 0]] -= loss
                        sides[groups[forks[n_forks, 0]]] = _UNDECIDED
                        gain += saved[n_forks, 1]
                        loss += saved[n_forks, 2]
                    if n_forks == 0:
                        break
                    latest = n_forks - 1
                    values[row, other, forks[latest, 0]] += gain
                    saved[latest, 1] = gain
                    saved[latest, 2] = loss
                    sides[groups[forks[latest, 0]]] = _BACKGROUND
                    node = np.uint32(forks[latest, 1])
                    a -= 1
                    binomial = saved[latest, 0] * n_forks / (n_forks - a)
