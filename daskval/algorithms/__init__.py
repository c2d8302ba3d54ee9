"""The algorithms, one to a file. They see arrays only: no Dask, and no files."""

from dataclasses import replace

from .base import Algorithm
from .clara import clara
from .diana import diana
from .fanny import fanny
from .kmeans import kmeans
from .linkage import average, centroid, centroid_d, complete, median, median_d, ward, ward_d
from .pam import pam
from .single import single

_ELEVEN = (single, complete, average, median, centroid, ward, diana, kmeans, pam, clara, fanny)
_MORE: tuple[Algorithm, ...] = ()
_ON_REQUEST = (ward_d, centroid_d, median_d)

DEFAULT = tuple(algorithm.name for algorithm in _ELEVEN)
ALL = DEFAULT + tuple(algorithm.name for algorithm in _MORE)
# In the order that breaks ties.
ALGORITHMS = {each.name: replace(each, fingerprint=each.name) for each in _ELEVEN + _MORE + _ON_REQUEST}


def register_algorithm(algorithm: Algorithm) -> Algorithm:
    """Make an algorithm available by its name."""
    if algorithm.name in (each.name for each in _ELEVEN + _MORE + _ON_REQUEST):
        raise ValueError(f"There is a built-in algorithm named {algorithm.name!r}. Choose another name.")
    ALGORITHMS[algorithm.name] = algorithm
    return algorithm
