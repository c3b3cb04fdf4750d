"""Times every feature, through each interface, beside its fastest peer.

python -m benchmarks [PART...]     about 25 minutes on two cores
BENCHMARK_SCALE=10 python -m benchmarks commands     ten times the photos

A ratio is the peer's time over ours. The last two parts need torchvision and timm; see measure.across_processes.
"""

import subprocess
import sys

PARTS = ("predict", "people", "commands", "serving", "pipeline", "convnext")

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"expected parts among {', '.join(PARTS)}; got {', '.join(unknown)}")
# A process for each, so that no part inherits another's thread pools.
failed = [part for part in sys.argv[1:] or PARTS if subprocess.call([sys.executable, "-m", f"benchmarks.{part}_speed"])]
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
