"""The training configs, shipped in the wheel as `spacy_mmrn.configs`."""
