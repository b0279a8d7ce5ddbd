"""Run every benchmark, or those named: `python -m benchmarks trips snapping`.

Each also runs alone, whole or in parts: `python -m benchmarks.trips peers`.
"""

import subprocess
import sys

BENCHMARKS = (
    "trips",
    "snapping",
    "matching",
    "traffic",
    "score",
    "communities",
    "zones",
    "evidence",
    "evidence_patterns",
    "patterns",
    "districts",
    "change",
    "commands",
)

if not set(sys.argv[1:]) <= set(BENCHMARKS):
    sys.exit(f"{__doc__}\nBenchmarks: {', '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
