import spacy

from spacy_mmrn.extension import Triple, store_triples


def test_a_span_made_a_doc_keeps_the_triples_that_lie_in_it():
    doc = spacy.blank("en")("Bo met Ada. Ada left Oslo. Bye")
    met, left = Triple(doc[:1], "met", doc[2:3], 1.0), Triple(doc[4:5], "left", doc[6:7], 1.0)
    store_triples(doc, "relex", [met, left])
    (found,) = doc[4:8].as_doc(copy_user_data=True)._.mmrn.triples
    assert (found.head.start, found.relation, found.tail.text) == (0, "left", "Oslo")
