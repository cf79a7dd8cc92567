"""The models of the second source: their corpora, and one command that trains and scores each."""
