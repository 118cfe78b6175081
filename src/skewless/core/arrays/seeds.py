"""From a `random_state` argument to generators and seeds."""

import numpy as np

from skewless.core.errors import InputError
from skewless.core.types import Seed


def draw_seeds(random_state: Seed, count: int) -> list[int]:
    """Draw a seed for each task, so that results do not depend on which thread runs it."""
    return random_generator(random_state).randint(2**31 - 1, size=count).tolist()


def random_generator(random_state: Seed) -> np.random.RandomState:
    """Return the generator that a `random_state` argument stands for."""
    from sklearn.utils import check_random_state  # prediction never gets here

    try:
        return check_random_state(random_state)
    except ValueError:
        raise InputError(
            f"`random_state` must be a whole number from 0 to 2**32 - 1, not {random_state!r}."
        ) from None
