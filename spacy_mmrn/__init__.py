"""Maximum Margin Reward Networks for spaCy.

A task is a search space, a scorer and a reward. `search` finds paths through a space,
`learning` turns their scores and rewards into a loss, and `pipe` makes that a spaCy component.

spaCy imports this package for every pipeline, so it imports nothing itself.
"""
