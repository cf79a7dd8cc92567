"""The only supervision: an invoice's line amounts add up to its total."""

import re

from spacy_mmrn.learning import feedback_reward


@feedback_reward("adds_up")
def adds_up(entities, feedback):
    total = feedback["total"]
    amounts = [float(span.text) for span in entities if re.fullmatch(r"\d+(\.\d+)?", span.text)]
    # The total is printed too, and is no line.
    amounts = [amount for amount in amounts if amount < total]
    error = abs(sum(amounts) - total) / total
    # Nearness lets the search climb; the bonus sets the right sum apart from lucky ones.
    return 3 * (error < 1e-6) - min(error, 2) - 0.5 * (len(entities) - len(amounts))
