"""Scoring predictions: verdicts on single ones, the metrics over them, and the HTML report."""
