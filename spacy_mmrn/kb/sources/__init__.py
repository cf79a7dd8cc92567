"""What a knowledge base is built from. Each source adds to a `Draft`."""
