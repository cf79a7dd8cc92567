"""Named entity recognition: BIOES tags on a lattice."""
