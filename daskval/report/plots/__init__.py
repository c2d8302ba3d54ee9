"""Matplotlib plots of a result. Each takes `ax`, which is axes or an empty figure, and returns the axes."""

from .clusters import plot_clusters
from .criteria import plot_criteria
from .dendrogram import plot_dendrogram
from .ranking import plot_ranking
from .scores import plot_scores
from .silhouette import plot_silhouette
from .splits import plot_splits

__all__ = [
    "plot_clusters",
    "plot_criteria",
    "plot_dendrogram",
    "plot_ranking",
    "plot_scores",
    "plot_silhouette",
    "plot_splits",
]
