"""The `starter` suite: GeoNames countries and cities, with texts and questions made from patterns.

The corpora are model-labelled. They show that the components work, and measure no accuracy.
"""
