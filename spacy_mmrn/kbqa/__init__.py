"""Question answering: a staged search for a query graph."""
