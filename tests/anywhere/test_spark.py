import shutil

import pytest
import spacy

from spacy_mmrn.errors import MmrnError

pytest.importorskip("pyspark")
pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")

from benchmarks.cluster import local_cluster  # noqa: E402
from spacy_mmrn import spark  # noqa: E402


@pytest.fixture(scope="module")
def session():
    with local_cluster(executors=2) as session:
        yield session


def test_two_executors_give_the_results_of_nlp_pipe(session, saved_pipeline):
    folder, texts = saved_pipeline
    texts = [None, "", " ", "Zoë 🙂 met Ada Lovelace in Lisbon.", *texts, None]
    rows = session.sparkContext.parallelize(list(enumerate(texts)), 4)
    frame = spark.annotate(session.createDataFrame(rows, "id int, `a.b` string"), folder, "a.b")
    assert dict(frame.dtypes)["answers"] == "array<string>"
    assert frame._jdf.queryExecution().executedPlan().toString().count("ArrowEvalPython") == 1
    found = sorted(frame.collect())
    # The driver counts as one.
    assert len(session.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3

    assert [row["a.b"] for row in found] == texts
    assert found[0][2:] == found[-1][2:] == (None,) * len(spark.PREDICTION)
    assert any(row.answers for row in found)
    assert any(span.kb_id for row in found[1:-1] for span in row.spans)
    for row, doc in zip(found[1:-1], spacy.load(folder).pipe(texts[1:-1]), strict=True):
        spans = [(e.text, e.start_char, e.end_char, e.label_, e.kb_id_ or None) for e in doc.ents]
        assert [span[:5] for span in row.spans] == spans
        confidences = [entity._.mmrn.confidence for entity in doc.ents]
        assert [span.confidence for span in row.spans] == pytest.approx(confidences, abs=1e-3)
        assert row.answers == [answer.id for answer in doc._.mmrn.answers]
        assert row.query == (doc._.mmrn.query and doc._.mmrn.query.sparql)


def test_mistakes_are_named_before_any_job_runs(session):
    frame = session.createDataFrame([], "text string, Query int")
    with pytest.raises(MmrnError, match="no column of strings named 'Query'"):
        spark.annotate(frame, "model", "Query")
    with pytest.raises(MmrnError, match="already has a column 'query'"):
        spark.annotate(frame, "model")
    assert spark.annotate(frame, "model", prefix="x_").columns[:3] == ["text", "Query", "x_spans"]


def test_a_worker_loads_a_pipeline_once_and_again_if_it_is_saved_anew(tmp_path):
    nlp = spacy.blank("en")
    ruler, loads = nlp.add_pipe("entity_ruler"), spark._load.cache_info().misses
    for count, name in enumerate(["Ada", "Oslo"], 1):
        ruler.add_patterns([{"label": "NAME", "pattern": name}])
        nlp.to_disk(tmp_path)
        for _ in range(2):
            assert len(next(spark._predict(str(tmp_path), ["Ada in Oslo"]))["spans"]) == count
        assert spark._load.cache_info().misses == loads + count


def test_a_worker_sees_a_knowledge_base_that_was_saved_alone(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("mmrn_kb").add([("a", "Ada")])
    nlp.to_disk(tmp_path)
    next(spark._predict(str(tmp_path), ["Ada"]))
    loads = spark._load.cache_info().misses
    nlp.get_pipe("mmrn_kb").add([("b", "Bo")])
    nlp.get_pipe("mmrn_kb").kb.save(tmp_path / "mmrn_kb")
    next(spark._predict(str(tmp_path), ["Bo"]))
    assert spark._load.cache_info().misses == loads + 1
