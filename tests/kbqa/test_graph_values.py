from spacy_mmrn.kb.build import build_kb
from spacy_mmrn.kb.literals import Kind
from spacy_mmrn.kbqa.graphs import _node


def test_a_gold_value_is_the_number_or_the_text_as_json_types_it(tmp_path):
    (tmp_path / "products.csv").write_text("product id,name,stock\n4,Tent,9\n9,Mat,4\n")
    kb = build_kb(tmp_path)
    assert [kb.kinds[_node(kb, value)] for value in ("4", 4)] == [Kind.TEXT, Kind.NUMBER]
