"""What every search returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, offsets_of, owners_of, ranges, top_per_group


@dataclass(frozen=True)
class Paths:
    """Complete paths for a batch of inputs ("items"). An item may have any number of them."""

    items: Ints  # (paths,)
    offsets: Ints  # (paths + 1,) into `actions`
    actions: Ints  # the space's own action ids, path after path
    scores: Floats  # (paths,) f(h)
    rewards: Floats  # (paths,) R(h)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, path: int) -> Ints:
        """The actions of one path."""
        return self.actions[self.offsets[path] : self.offsets[path + 1]]

    @property
    def owners(self) -> Ints:
        """The path of each element of `actions`."""
        return owners_of(self.offsets)

    def total(self, values: Floats) -> Floats:
        """Each path's sum of `values`, which has an element for each of `actions`."""
        return np.bincount(self.owners, values, len(self)).astype(np.float64)

    def take(self, chosen: Ints) -> Paths:
        lengths = np.diff(self.offsets)[chosen]
        actions = self.actions[ranges(self.offsets[chosen], lengths)]
        return Paths(
            self.items[chosen],
            offsets_of(lengths),
            actions,
            self.scores[chosen],
            self.rewards[chosen],
        )

    def top(self, k: int, *, score_weight: float = 1.0, reward_weight: float = 0.0) -> Paths:
        """Each item's `k` best paths by the weighted sum of score and reward, best first."""
        keys = score_weight * self.scores + reward_weight * self.rewards
        return self.take(top_per_group(self.items, keys, k))

    def distinct(self) -> Paths:
        keys = ((item, self[path].tobytes()) for path, item in enumerate(self.items.tolist()))
        unique = {key: path for path, key in enumerate(keys)}
        return self.take(np.fromiter(unique.values(), np.int64, len(unique)))

    def draw(self, k: int, rng: np.random.Generator) -> Paths:
        """`k` paths an item, with replacement, from the softmax of its paths' scores."""
        keys = self.scores + rng.gumbel(size=(k, len(self)))
        draws = np.stack([top_per_group(self.items, row, 1) for row in keys])
        return self.take(draws.T.ravel())

    @staticmethod
    def join(parts: Sequence[Paths]) -> Paths:
        return Paths(
            np.concatenate([part.items for part in parts]),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.actions for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.rewards for part in parts]),
        )
