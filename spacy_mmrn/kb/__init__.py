"""The knowledge base: its store, its sources, its name index and its queries."""
