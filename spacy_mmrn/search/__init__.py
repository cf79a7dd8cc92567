"""Batched search over paths of actions, on the host and without gradients.

A space is either a `Lattice`, searched exactly, or a `Stepper`, searched by `beam_search`.
`LatticeStepper` gives any lattice a beam. Every search returns `Paths`.
"""

from .beam import LatticeStepper, Stepper, Steps, beam_search
from .lattice import Lattice
from .paths import Paths

__all__ = ["Lattice", "LatticeStepper", "Paths", "Stepper", "Steps", "beam_search"]
