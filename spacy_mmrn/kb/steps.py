"""The steps of a query graph. Each maps a set of nodes to another."""

from enum import IntEnum


class Op(IntEnum):
    """Constraints on one node are applied in this order."""

    TOPIC = 0  # start from an entity
    NO_TOPIC = 1  # start from nothing: a type comes next, or the question is declined
    MEMBERS = 2  # start from everything of a type
    FOLLOW = 3  # follow a relation
    OTHERS = 4  # follow a relation, and leave the topic out
    TYPE = 5  # keep the nodes of a type
    HAS = 6  # keep the nodes that a relation joins to a given one
    WITHIN = 7  # keep the nodes whose number or date equals a bound, or lies in its year or month
    ABOVE = 8
    AT_LEAST = 9
    BELOW = 10
    AT_MOST = 11
    LARGEST = 12  # keep the nodes with the largest number or the last date
    SMALLEST = 13
    MOST = 14  # keep the nodes with the most edges of a relation
    FEWEST = 15
    COUNT = 16  # answer with the number of nodes
    STOP = 17  # answer with the nodes, mediators left out


HOPS = (Op.FOLLOW, Op.OTHERS)
COMPARISONS = {Op.WITHIN: "=", Op.ABOVE: ">", Op.AT_LEAST: ">=", Op.BELOW: "<", Op.AT_MOST: "<="}
EXTREMES = {Op.LARGEST: "max", Op.SMALLEST: "min", Op.MOST: "most", Op.FEWEST: "fewest"}
