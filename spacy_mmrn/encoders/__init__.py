"""Tokens to vectors. Any spaCy `tok2vec` layer or listener can stand in for the one here."""
