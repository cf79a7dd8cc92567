"""The phases of training a policy whose reward comes from a model that is learning too."""

from enum import Enum, auto


class Phase(Enum):
    WARM_START = auto()  # the judge alone, on a fixed structure
    POLICY = auto()  # the policy alone, so that it is of some use before the judge depends on it
    JOINT = auto()

    @classmethod
    def at(cls, updates: int, warm_start: int) -> Phase:
        """The phase of an update, counted from 1. The policy is alone for half a warm start."""
        if updates <= warm_start:
            return cls.WARM_START
        return cls.POLICY if updates <= 1.5 * warm_start else cls.JOINT
