"""The colour and the marker of each cluster number, the same in every plot and table."""

# Paul Tol's "muted" scheme, which he designed for colour-blind readers.
COLOURS = ("#332288", "#cc6677", "#88ccee", "#117733", "#ddcc77", "#882255", "#44aa99", "#aa4499", "#999933")
NOISE = "#bbbbbb"
_MARKERS = "os^Dv"  # Their number shares no factor with that of the colours, so 45 pairs differ.
STYLES = len(COLOURS) * len(_MARKERS)
_DARK = {"#332288", "#117733", "#aa4499", "#882255"}


def colour(cluster: int) -> str:
    return NOISE if cluster < 0 else COLOURS[cluster % len(COLOURS)]


def marker(cluster: int) -> str:
    return "x" if cluster < 0 else _MARKERS[cluster % len(_MARKERS)]


def ink(cluster: int) -> str:
    """For text on that cluster's colour."""
    return "white" if colour(cluster) in _DARK else "black"
