"""The algorithms, one to a file. They see arrays only: no Dask, and no files."""

from dataclasses import replace

from ..discovery import defined_in
from .base import Algorithm

DEFAULT = ("single", "complete", "average", "median", "centroid", "ward", "diana", "kmeans", "pam", "clara", "fanny")
_ON_REQUEST = ("ward_d", "centroid_d", "median_d")
_BUILT_IN = defined_in(__name__, Algorithm)
ALL = DEFAULT + tuple(name for name in _BUILT_IN if name not in DEFAULT + _ON_REQUEST)
# In the order that breaks ties.
ALGORITHMS: dict[str, Algorithm] = {name: replace(_BUILT_IN[name], fingerprint=name) for name in ALL + _ON_REQUEST}


def register_algorithm(algorithm: Algorithm) -> Algorithm:
    """Make an algorithm available by its name."""
    if algorithm.name in _BUILT_IN:
        raise ValueError(f"There is a built-in algorithm named {algorithm.name!r}. Choose another name.")
    ALGORITHMS[algorithm.name] = algorithm
    return algorithm
