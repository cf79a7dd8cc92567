"""Checking the entities that the training data links to against the knowledge base."""

from collections.abc import Iterable

from spacy.util import logger

from ..corpus import NIL, Supervision
from ..errors import MmrnError
from ..kb.store import KnowledgeBase


def find_unlisted(
    kb: KnowledgeBase, supervisions: Iterable[Supervision], component: str
) -> list[str]:
    """The ids and names that `kb` lacks. It warns of those, and fails if they are all."""
    ids, listed = set[str](), set[str]()
    for labels in supervisions:
        ids.update(link.kb_id for link in labels.links or () if link.kb_id not in (None, NIL))
        listed.update(labels.entities or ())
    fits = {name: len(kb.find_entities(name)) for name in sorted(listed)}
    if ambiguous := [name for name, count in fits.items() if count > 1]:
        logger.warning(
            f"[{component}] {len(ambiguous):,} names in `entities`, such as {ambiguous[0]!r}, "
            "fit several entities. Any of those counts as right. `spacy mmrn check` lists them."
        )
    unknown = {name for name, count in fits.items() if not count}
    unlisted, linked = sorted(unknown | {id for id in ids if kb.node(id) is None}), ids | listed
    if unlisted:
        examples = ", ".join(map(repr, unlisted[:3]))
        if len(unlisted) == len(linked):
            hint = explain_unlisted(kb, unlisted[0])
            raise MmrnError(
                f"[{component}] The knowledge base has none of the ids that the training data "
                f"links to, such as {examples}. "
                + (f"{unlisted[0]!r} {hint}." if hint else "Is it the right one?")
            )
        logger.warning(
            f"[{component}] {len(unlisted):,} of the {len(linked):,} ids in the training data, "
            f"such as {examples}, are not in the knowledge base. The pipeline's copy gets "
            "them. `spacy mmrn check` lists them with near matches."
        )
    return unlisted


def explain_unlisted(kb: KnowledgeBase, text: str) -> str:
    """What the knowledge base holds a text as, if not as an id. It ends a sentence about it."""
    if nodes := kb.find_entities(text):
        return f"stands for an entity whose id is {kb.ids[nodes[0]]!r}"
    if (value := kb.literal(text)) is not None and kb.offsets[value] < kb.offsets[value + 1]:
        relation = kb.relation_ids[int(kb.relations[kb.offsets[value]]) // 2]
        return (
            f"is a value of {relation!r}. If that column identifies the rows, "
            "give it to `spacy mmrn kb` as --key or --alias"
        )
    return ""
