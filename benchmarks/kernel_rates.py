"""How near the distance kernel comes to this machine's matrix-product and square-root rates, on one core."""

import numpy as np
from harness import timed
from threadpoolctl import threadpool_limits

from daskval.kernels import tiles


def _per_second(count, work):
    return 20 * count / timed(lambda: [work() for _ in range(20)], 7, warm=True).seconds / 1e9


def _kernel_pairs(d, dtype):
    values = np.random.default_rng(0).random((512, d)).astype(dtype)
    panels, out = tiles.pack(values[:256]), tiles.aligned((256, 256), dtype)
    return _per_second(out.size, lambda: tiles.fill_tile(tiles.EUCLIDEAN, 1.0, panels, values[256:], out))


def lines():
    for dtype in (np.float64, np.float32):
        square = np.random.default_rng(0).random((512, 512)).astype(dtype)
        flat, out = square.ravel()[: 2**15], np.empty(2**15, dtype)
        with threadpool_limits(1):
            products = _per_second(512**3, lambda square=square: square @ square)
        roots = _per_second(len(flat), lambda flat=flat, out=out: np.sqrt(flat, out=out))
        wide, narrow = 128 * _kernel_pairs(128, dtype), _kernel_pairs(2, dtype)
        yield (
            f"{np.dtype(dtype)}: at 128 columns {wide:.0f}G multiply-adds/s, {wide / products:.0%} of BLAS; "
            f"at 2 columns {narrow:.1f}G distances/s, {narrow / roots:.0%} of NumPy's square root"
        )
