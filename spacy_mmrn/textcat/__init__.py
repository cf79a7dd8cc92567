"""Text classification that rests on kept words or on phrases."""
