"""The silhouette: its mean over rows, which every sweep measures, and its mean over clusters."""

from .base import Criterion, Evidence


def _macro(evidence: Evidence) -> dict[str, list[float]]:
    """Noise scores 0 for its share of the rows, as it does in the mean over rows."""
    means = [each.measured.score.clusters.mean() * each.sizes.sum() / evidence.n_rows for each in evidence.candidates]
    return {"macro_silhouette": means}


silhouette = Criterion("silhouette", lambda evidence: {}, cheap=True)
macro_silhouette = Criterion("macro_silhouette", _macro, cheap=True)
