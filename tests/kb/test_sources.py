"""The three tables, wide tables, SQLite and spaCy's own knowledge base."""

import os
import sqlite3
from contextlib import closing

import pytest
from spacy.cli import app
from spacy.kb import InMemoryLookupKB
from spacy.vocab import Vocab
from typer.testing import CliRunner

import spacy_mmrn.cli  # noqa: F401
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.kb.build import TableOptions, build_kb, from_rows, load_kb
from spacy_mmrn.kb.literals import Kind
from tests.kb.reading import aliases, content, entities, facts

PRODUCTS = "id,name,price,supplier_id\n1,Anvil,20.0,01\n007,Skates,$5,1\n7,Rope,N/A,\n"
SUPPLIERS = "id,name,zip\n1,Acme,0150\n01,Ajax,5003\n"
LINKS = TableOptions(links=["products.supplier_id=suppliers"])


@pytest.fixture
def folder(tmp_path):
    def write(**tables):
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        return tmp_path

    return write


def test_triples_alone_are_enough():
    kb = from_rows(triples=[("Alien", "year", "1979.0"), ("Alien", "by", "Ridley_Scott")])
    assert facts(kb) == {
        ("Alien", "year", "1979", "NUMBER"),
        ("Alien", "by", "Ridley_Scott", "ENTITY"),
    }
    assert kb.named("ridley scott") == [kb.node("Ridley_Scott")]


def test_ids_or_numbers_need_a_datatype():
    listed = [("1", "One"), ("2", "Two")]
    with pytest.raises(MmrnError, match=r"line 1: .*ids or numbers"):
        from_rows(listed, [("1", "next", "2")])
    kb = from_rows(listed, [("1", "next", "2", "id"), ("1", "size", "2", "number")])
    assert facts(kb) == {("1", "next", "2", "ENTITY"), ("1", "size", "2", "NUMBER")}


def test_bad_rows_are_reported_together_with_file_and_line(folder, caplog):
    path = folder(
        entities="id,name\na,A\nb,B\na,Other\n,Nobody\nb,B\n",
        triples="subject,relation,object\na,r,b\na,r,zz\n\nyy,r,a\na,,b\na,r,b\n",
        aliases="alias,id,count\nx,a,many\ny,ww,1\n",
    )
    with pytest.raises(MmrnError) as raised:
        load_kb(path)
    for report in (
        "entities.csv, line 4: 'a' is a duplicate of line 2",
        "entities.csv, line 5: the id is blank",
        "triples.csv, line 3: 'zz' is not",
        "triples.csv, line 5: 'yy' is not",
        "triples.csv, line 6: the relation is blank",
        "aliases.csv, line 2: the count 'many'",
        "aliases.csv, line 3: 'ww' is not",
    ):
        assert report in str(raised.value)
    assert "entities.csv, line 6: 'b' is a duplicate" in caplog.text
    assert "triples.csv, line 7: this triple is a duplicate" in caplog.text
    assert facts(build_kb(path, skip_bad_rows=True)) == {("a", "r", "b", "ENTITY")}


def test_wide_tables_keep_keys_apart_and_zeros_on(folder):
    kb = build_kb(folder(products=PRODUCTS, suppliers=SUPPLIERS), tables=LINKS)
    assert entities(kb)["products/1"] == ("Anvil", "", {"products"})
    assert entities(kb)["suppliers/1"] == ("Acme", "", {"suppliers"})
    assert facts(kb) == {
        ("products/1", "products.supplier_id", "suppliers/01", "ENTITY"),
        ("products/007", "products.supplier_id", "suppliers/1", "ENTITY"),
        ("products/1", "products.price", "20", "NUMBER"),
        ("products/007", "products.price", "5", "NUMBER"),
        ("suppliers/1", "suppliers.zip", "0150", "TEXT"),
        ("suppliers/01", "suppliers.zip", "5003", "TEXT"),
    }


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2"], {"1234.5", "2"}),
        (["1,234.5", "1,000"], {"1234.5", "1000"}),
        (["31.01.2020", "01.02.2020"], {"2020-01-31", "2020-02-01"}),
        (["1/31/2020", "1/2/2020 1:05 PM"], {"2020-01-31", "2020-01-02T13:05:00"}),
        (
            ["1/31/2020 13:05 PM", "1/2/2020 12:00:01.5am"],
            {"2020-01-31T13:05:00", "2020-01-02T00:00:01"},
        ),
        (["-$3", "$5", "7"], {"-3", "5", "7"}),
        (["($5.00)", "$ (1,200.50)", "(0.25)", "$7"], {"-5", "-1200.5", "-0.25", "7"}),
        (["35.25-", "2"], {"-35.25", "2"}),
        (["(1)", "(2020)", "1990-"], {"(1)", "(2020)", "1990-"}),
        (["Jan 31, 2020", "1 February 2020"], {"2020-01-31", "2020-02-01"}),
        (["1.0", "red", "blue"], {"1.0", "red", "blue"}),
    ],
)
def test_a_column_settles_how_its_values_are_spelt(folder, cells, values):
    rows = "".join(f"{number};{cell}\n" for number, cell in enumerate(cells))
    assert {fact[2] for fact in facts(build_kb(folder(things=f"id;value\n{rows}")))} == values


@pytest.mark.parametrize("cell", ["01/02/2020", "1,234"])
def test_an_ambiguous_value_stops_the_build_unless_it_is_text(folder, cell):
    path = folder(things=f"id;value\n1;{cell}\n")
    with pytest.raises(MmrnError, match=f"line 2: '{cell}' could"):
        build_kb(path)
    assert build_kb(path, tables=TableOptions(texts=["things.value"])).named(cell)


def test_a_joining_table_gives_mediators(folder):
    path = folder(suppliers=SUPPLIERS, deals="buyer,seller,units\n1,01,5\n1,01,6\n")
    kb = build_kb(path, tables=TableOptions(["deals.buyer=suppliers", "deals.seller=suppliers.id"]))
    assert entities(kb)["deals/2"][0] == ""
    assert ("deals/2", "deals.seller", "suppliers/01", "ENTITY") in facts(kb)


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("products.price=suppliers", r"products.csv, line 2: products.price is '20.0'"),
        ("products.maker=suppliers", "names no column"),
        ("products.supplier_id=makers", "not among the tables"),
        ("products.supplier_id", "is written"),
    ],
)
def test_a_wrong_link_is_explained(folder, link, message):
    with pytest.raises(MmrnError, match=message):
        build_kb(folder(products=PRODUCTS, suppliers=SUPPLIERS), tables=TableOptions([link]))


def test_sqlite_gives_its_own_keys(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(
            """
            CREATE TABLE "odd "" shelves" (aisle, row, title, PRIMARY KEY (aisle, row));
            CREATE TABLE makers (country, code TEXT PRIMARY KEY, name, vat UNIQUE);
            CREATE TABLE items (id INTEGER PRIMARY KEY, a, r, maker REFERENCES MAKERS,
                payee REFERENCES makers (VAT), FOREIGN KEY (a, r) REFERENCES "odd "" shelves");
            INSERT INTO "odd "" shelves" VALUES ('a/b', 'c', 'Top'), ('a', 'b/c', 'Low');
            INSERT INTO makers VALUES (NULL, '01', 'Acme', 'x9');
            INSERT INTO items VALUES (1, 'a', 'b/c', '01', 'x9'), (2, NULL, NULL, NULL, NULL);
            """
        )
    kb = build_kb(tmp_path / "shop.db")
    assert entities(kb)["items/2"][0] == "item 2"
    assert {fact[1:3] for fact in facts(kb) if fact[0] == "items/1"} == {
        ("items.a+r", 'odd " shelves/a/b%2Fc'),
        ("items.maker", "makers/01"),
        ("items.payee", "makers/01"),
    }


def test_spacys_knowledge_base_in_memory_or_saved(tmp_path):
    theirs = InMemoryLookupKB(Vocab(), entity_vector_length=3)
    for id in ("Q90", "Q47899"):
        theirs.add_entity(id, 12, [0, 0, 1])
    theirs.add_alias("Paris", ["Q90", "Q47899"], [0.75, 0.25])
    theirs.add_alias("Paris Hilton", ["Q47899"], [1.0])
    theirs.to_disk(tmp_path)
    kb = build_kb(theirs)
    assert entities(kb)["Q47899"][0] == "Paris Hilton"
    assert aliases(kb) == {("Paris", "Q90"), ("Paris", "Q47899"), ("Paris Hilton", "Q47899")}
    assert sorted(kb.alias_counts) == [25, 75, 100]
    assert content(load_kb(tmp_path)) == content(kb)


def test_the_command_builds_adds_in_place_and_shows_mistakes(folder):
    path = folder(products=PRODUCTS, suppliers=SUPPLIERS)

    def run(*arguments):
        return CliRunner().invoke(app, ["mmrn", "kb", *map(str, arguments), "-o", str(path / "kb")])

    assert run(path / "suppliers.csv").exit_code == 0
    result = run(path / "kb", path / "products.csv", "--link", *LINKS.links)
    assert "Anvil -> Ajax" in result.output
    assert content(load_kb(path / "kb")) == content(build_kb(path, tables=LINKS))
    result = run(path / "missing.csv")
    assert (result.exit_code, result.output.count("\n")) == (1, 1)


def test_a_key_is_a_code_wherever_it_stands_and_totals_are_no_entity(folder, caplog):
    kb = build_kb(folder(parts="stock,name,sku\n5,Bolt,A1\nabout 7,Nut,B2\n1,Pin,C3\nTotal,,\n"))
    assert set(entities(kb)) == {"parts/A1", "parts/B2", "parts/C3"}
    assert "line 3: 'about 7' is no number" in caplog.text
    assert "line 5: this row of totals" in caplog.text


@pytest.mark.parametrize(
    ("table", "kept"),
    [
        ("name,founded\nBP,1909\nShell,1907\nTotal,1924\n", True),
        ("name\nBP\nTotal\n", True),
        ("name,cost\nBP,$5\nShell,$6\nTotal,$11\n", False),
        ('name,cost\nBP,600\nShell,600\nTotal,"1,200"\n', False),
    ],
)
def test_a_row_named_total_stays_unless_it_adds_up(folder, table, kept):
    assert ("firms/Total" in entities(build_kb(folder(firms=table)))) == kept


def test_two_currencies_are_not_compared(folder):
    with pytest.raises(MmrnError, match=r"line 4: '¥600' is in ¥, but others are in \$"):
        build_kb(folder(things="id,cost\n1,N/A\n2,$5\n3,¥600\n"))


def test_a_row_given_again_replaces_only_the_cells_that_it_fills(folder):
    kb = build_kb(folder(products=PRODUCTS, suppliers=SUPPLIERS), tables=LINKS)
    path = folder(products="id,price,supplier_id\n1,25,1\n007,N/A,\n", suppliers="id,zip\n1,5003\n")
    files = path / "products.csv", path / "suppliers.csv"
    with pytest.raises(MmrnError, match="give its --link again"):
        build_kb(kb, *files)
    grown = build_kb(kb, *files, tables=LINKS)
    assert entities(grown) == entities(kb)
    assert facts(grown) - facts(kb) == {
        ("products/1", "products.price", "25", "NUMBER"),
        ("products/1", "products.supplier_id", "suppliers/1", "ENTITY"),
        ("suppliers/1", "suppliers.zip", "5003", "TEXT"),
    }
    assert grown.n_triples == kb.n_triples


def test_a_second_build_into_the_same_folder_does_not_pass_over_edits(folder):
    path = folder(suppliers=SUPPLIERS)
    build_kb(path).save(path)
    os.utime(path / "kb.arrow", (0, 0))
    with pytest.raises(MmrnError, match=r"suppliers\.csv: this is newer"):
        build_kb(path)
    assert load_kb(path).n_entities == 2


def test_tables_that_a_folder_leaves_unread_are_named(folder, caplog):
    build_kb(folder(suppliers=SUPPLIERS, aliases="alias,id\nAcme Inc,suppliers/1\n"))
    assert "only if named: suppliers.csv" in caplog.text


@pytest.mark.parametrize(
    ("answer", "values"),
    [
        ("$1,049.60", ["1049.6"]),
        ("1.049,60\u00a0€", ["1049.6"]),
        ("\u22125", ["-5"]),
        ("31/01/2020", ["2020-01-31"]),
        ("Jan 31, 2020", ["2020-01-31"]),
        ("01/02/2020", ["2020-02-01", "2020-01-02"]),
        ("$7", []),
    ],
)
def test_an_answer_may_be_spelt_as_its_cell_is(folder, answer, values):
    rows = "A;1049,60\u00a0€;2020-01-31\nB;\u22125\u00a0€;2020-01-02\nC;;2020-02-01\n"
    kb = build_kb(folder(things="name;price;since\n" + rows))
    assert [kb.ids[node] for node in kb.find(answer)] == values


def test_a_tag_stands_for_entities_and_never_for_a_value(folder):
    kb = build_kb(
        folder(
            firms="firm id,name,city\nC-1,Acme,Cork\nC-2,Cork,Oslo\n",
            staff="id,name,age\n17,Ada,17\n",
        )
    )
    tags = {"C-1": "firms/C-1", "c-1": "firms/C-1", "Cork": "firms/C-2", "17": "staff/17"}
    for tag, id in tags.items():
        assert kb.find_entities(tag) == [kb.node(id)]
    assert not kb.find_entities("Oslo")


def test_a_column_gives_aliases(folder):
    path = folder(firms="name,Also known as,ticker\nAcme,Big A; ACo,ACM\nAjax,n/a,\n")
    assert {alias[0] for alias in aliases(build_kb(path))} == {"Big A", "ACo"}
    kb = build_kb(path, tables=TableOptions(aliases=["firms.ticker"]))
    assert kb.find_entities("ACM") == [kb.node("firms/Acme")]


def test_a_link_may_hold_names(folder):
    staff = "id,first name,last name,boss\n1,Ada,King,\n2,Bo,Berg,ada king\n3,Cy,Berg,2\n"
    options = TableOptions(["staff.boss=staff.csv"])
    assert {fact[:3] for fact in facts(build_kb(folder(staff=staff), tables=options))} >= {
        ("staff/2", "staff.boss", "staff/1"),
        ("staff/3", "staff.boss", "staff/2"),
    }
    with pytest.raises(MmrnError, match=r"line 3: .*several rows of that name"):
        build_kb(folder(staff=staff + "4,Ada,King,\n"), tables=options)


def test_a_numbered_column_is_a_key_and_nameless_rows_are_warned_of(folder, caplog):
    kb = build_kb(folder(orders="Order #,qty\n1001,2\n1002,2\n", readings="x,y\n1,2\n"))
    assert kb.named("order 1002") == [kb.node("orders/1002")]
    assert [message[:34] for message in caplog.messages] == ["The rows of readings have no names"]


def test_an_answer_is_a_number_even_if_a_key_is_written_alike(folder):
    kb = build_kb(folder(products="product id,name,stock\n4,Tent,9\n9,Mat,4\n"))
    for answer in ("4", "$4"):
        assert {Kind(kb.kinds[node]) for node in kb.find(answer)} == {Kind.NUMBER, Kind.TEXT}
