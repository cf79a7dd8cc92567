"""What the installed plugin adds to `spacy.blank("en")`, in fresh processes."""

import subprocess
import sys
from statistics import median

from .common import print_table

PROGRAM = """
import sys, time, catalogue, spacy
if sys.argv[1] == "without":
    listed = catalogue.Registry._get_entry_points
    catalogue.Registry._get_entry_points = lambda self: [
        entry for entry in listed(self) if not entry.value.startswith("spacy_mmrn")
    ]
start = time.process_time()
spacy.blank("en")
print(time.process_time() - start)
assert ("spacy_mmrn.ner.factory" in sys.modules) == (sys.argv[1] == "with")
"""


def main() -> None:
    times: dict[str, list[float]] = {"without": [], "with": []}
    for mode in [*times] * 3:
        times[mode].append(float(subprocess.check_output([sys.executable, "-c", PROGRAM, mode])))
    without, plugged = (1000 * median(runs) for runs in times.values())
    print_table(["without, ms", "with", "added"], [[without, plugged, plugged - without]])


if __name__ == "__main__":
    main()
