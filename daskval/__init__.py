"""Which clustering algorithm, and how many clusters? `compare` sweeps algorithms x k on Dask and ranks them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .version import __version__

if TYPE_CHECKING:
    from .algorithms import Algorithm, register_algorithm
    from .api import compare, evaluate, plan
    from .criteria import Criterion, register_criterion
    from .estimator import AutoCluster
    from .models import Model
    from .report.plots import (
        plot_clusters,
        plot_criteria,
        plot_dendrogram,
        plot_ranking,
        plot_scores,
        plot_silhouette,
        plot_splits,
    )
    from .result import Result
    from .silhouette import silhouette_samples, silhouette_score
    from .storage import load

# Imported on first use, so that `import daskval` and `daskval --help` do not wait for NumPy, numba and Dask.
_HOMES = {
    "Algorithm": "algorithms",
    "AutoCluster": "estimator",
    "Criterion": "criteria",
    "Model": "models",
    "Result": "result",
    "compare": "api",
    "evaluate": "api",
    "load": "storage",
    "plan": "api",
    "plot_clusters": "report.plots",
    "plot_criteria": "report.plots",
    "plot_dendrogram": "report.plots",
    "plot_ranking": "report.plots",
    "plot_scores": "report.plots",
    "plot_silhouette": "report.plots",
    "plot_splits": "report.plots",
    "register_algorithm": "algorithms",
    "register_criterion": "criteria",
    "silhouette_samples": "silhouette",
    "silhouette_score": "silhouette",
}
__all__ = [
    "Algorithm",
    "AutoCluster",
    "Criterion",
    "Model",
    "Result",
    "__version__",
    "compare",
    "evaluate",
    "load",
    "plan",
    "plot_clusters",
    "plot_criteria",
    "plot_dendrogram",
    "plot_ranking",
    "plot_scores",
    "plot_silhouette",
    "plot_splits",
    "register_algorithm",
    "register_criterion",
    "silhouette_samples",
    "silhouette_score",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'daskval' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
