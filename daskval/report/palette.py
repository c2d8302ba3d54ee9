"""The colour and the marker of each cluster number, the same in every plot and table."""

# Paul Tol's "muted" scheme, which he designed for colour-blind readers. Neighbours here differ in lightness too.
COLOURS = ("#332288", "#ddcc77", "#cc6677", "#88ccee", "#117733", "#aa4499", "#44aa99", "#882255", "#999933")
NOISE = "#bbbbbb"
_MARKERS = "os^Dv"  # Their number shares no factor with that of the colours, so 45 pairs differ.
_DARK = {"#332288", "#117733", "#aa4499", "#882255"}


def colour(cluster: int) -> str:
    return NOISE if cluster < 0 else COLOURS[cluster % len(COLOURS)]


def marker(cluster: int) -> str:
    return "x" if cluster < 0 else _MARKERS[cluster % len(_MARKERS)]


def ink(cluster: int) -> str:
    """For text on that cluster's colour."""
    return "white" if colour(cluster) in _DARK else "black"
