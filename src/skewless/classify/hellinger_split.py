"""One node of a Hellinger tree: the sparse plane that best parts two groups of rows."""

import math

import numpy as np

from skewless.classify.standardised import Design, gather, project, unscaled
from skewless.core.kernels import kernel
from skewless.core.types import Array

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
