"""The silhouette: its mean over rows, which every sweep measures, and its mean over clusters."""

from .base import Criterion

silhouette = Criterion("silhouette", lambda evidence: {}, cheap=True)
macro_silhouette = Criterion(
    "macro_silhouette",
    lambda evidence: {"macro_silhouette": [each.measured.score.clusters.mean() for each in evidence.candidates]},
    cheap=True,
)
