"""Run daskval and each peer side by side on the same cores, check that they agree, and print the ratios.

python benchmarks/run.py [GROUP...]
"""

import argparse
from importlib import import_module

import kernel_rates

GROUPS = ("silhouettes", "sweeps", "fits", "more_algorithms", "scale_out")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; all by default")
    groups = parser.parse_args().groups or GROUPS
    print("| Work | Peer | daskval | Peer's time | Ratio | Target | Peak MB, ours / peer's | Agreement |")
    print("|---|---|--:|--:|--:|--:|--:|---|")
    for group in groups:
        for row in import_module(group).comparisons():
            ours, theirs = row["ours_seconds"], row["peer_seconds"]
            ratio = f"{theirs / ours:,.1f}x" + ("" if theirs / ours >= row["target"] else " (missed)")
            memory = " / ".join(f"{row.get(side, float('nan')):,.0f}" for side in ("ours_mb", "peer_mb"))
            cells = row["work"], row["peer"], f"{ours:.3g} s", f"{theirs:.3g} s", ratio, f"{row['target']}x"
            print("|", " | ".join([*cells, memory.replace("nan", "-"), str(row["agreement"])]), "|", flush=True)
    print("", *kernel_rates.lines(), sep="\n")


if __name__ == "__main__":
    main()
