"""The relation between a given or recognised pair of entities."""
