import numpy as np
import spacy

from spacy_mmrn.corpus import make_example
from spacy_mmrn.ner.augmentation import Augmenter


def test_copies_keep_their_context_labels_and_unknown_tokens(world):
    nlp, augment, rng = spacy.blank("en"), Augmenter(), np.random.default_rng(0)
    examples = [make_example(nlp, record | {"partial": True}) for record in world.records(200)]
    names = {(e.text.lower(), e.label_) for example in examples for e in example.reference.ents}
    copies = [augment(example, rng) for example in examples]

    def outline(doc):
        return [t.ent_type_ or (t.lower_, t.ent_iob_) for t in doc if t.ent_iob_ != "I"]

    for example, copy in zip(examples, copies, strict=True):
        assert outline(copy.reference) == outline(example.reference)
        assert {(e.text.lower(), e.label_) for e in copy.reference.ents} <= names
        assert copy.predicted.text == copy.reference.text
        assert not copy.predicted.ents
    texts = [(e.text.strip(), c.text.strip()) for e, c in zip(examples, copies, strict=True)]
    assert any(new.lower() != old.lower() for old, new in texts)
    assert any(new.isupper() for _, new in texts)
