"""Triples from text: an upper level picks relations, and a lower level their arguments."""
