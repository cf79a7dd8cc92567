import gzip

import pytest

from spacy_mmrn.errors import InputError
from spacy_mmrn.tables import read_table

ROWS = [{"id": "007", "name": "Bond, Zoë"}, {"id": "8", "name": ""}]


def read(tmp_path, content, name="table.csv", expected=("id", "name")):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name, expected)


@pytest.mark.parametrize("expected", [("id", "name"), ()])
@pytest.mark.parametrize(
    "content",
    [
        'id,name\n007,"Bond, Zoë"\n8,\n',
        'id,name\r\n007,"Bond, Zoë"\r\n8',
        "id;name\n007;Bond, Zoë\n8;\n",
        "id\tname\n007\tBond, Zoë\n8\n",
        'id\tname\n007\t"Bond, Zoë"\n8\t\n',
        "id | name\n007 | Bond, Zoë\n8 |\n",
        '\ufeff"id","name"\n"007","Bond, Zoë"\n"8",""\n',
        'Agents,\n,\nid,name\n\n007,"Bond, Zoë"\n,\n8,\n\n',
        '```csv\nid,name\n007,"Bond, Zoë"\n8,\n```\n',
        'id,name,,\n007,"Bond, Zoë",,\n8,,,\n',
        ',id,name\n0,007,"Bond, Zoë"\n1,8,\n',
        "id\tname\n007\tBond, Zoë\n8\t\n".encode("utf-16"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, content, expected):
    assert [row for _, row in read(tmp_path, content, expected=expected).rows()] == ROWS


def test_compressed_with_headers_in_capitals(tmp_path):
    table = read(tmp_path, gzip.compress("ID;Name\n007;Bond, Zoë\n8;\n".encode()), "t.csv.gz")
    assert [row for _, row in table.rows()] == ROWS


def test_quotes_are_text_in_plain_tsv(tmp_path):
    table = read(tmp_path, 'id\tname\n"Heroes"\t"Weird Al" Yankovic\nb\t"open\nc\td\n')
    assert table.column("id").to_pylist() == ['"Heroes"', "b", "c"]
    assert table.column("name")[0].as_py() == '"Weird Al" Yankovic'


def test_lines_count_titles_gaps_and_breaks_in_cells(tmp_path):
    table = read(tmp_path, 'Title\nid,name\n1,"two\nlines"\n\n2\n3,c\n')
    assert table.lines.tolist() == [3, 6, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\n1,a\n2,b,c\n3,d\n", "line 3: the row has 3 cells"),
        ('id,name\n1,a\n2,"b\n3,c\n', "line 3: a quote opens"),
        ('id,name\n1,"open\n2,b\n3,"c"\n', "line 2: a quote opens"),
        ("id,name\n1,Москва\n".encode("cp1251"), "line 2: is not text in a known encoding"),
        ("id,name\n1,北京大学\n".encode("gbk"), "line 2: is not text in a known encoding"),
        ("id,name,ID\n1,a,2\n", "two columns are named 'id'"),
        (b"PK\x03\x04\x14\0\0\0id", "not a text file"),
    ],
)
def test_a_broken_table_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


PLAIN_ROWS = "".join(f"{n}\tplain text here\n" for n in range(9000))


@pytest.mark.parametrize(
    ("first", "last", "names"),
    [
        ("a", 'x\t"say ""hi""\nthere"\n', ['say "hi"\nthere']),
        ('"Hi, you"', 'x\t"open\ny\t"Weird Al" Y\n', ['"open', '"Weird Al" Y']),
    ],
)
def test_the_whole_of_a_tsv_file_says_what_quotes_mean(tmp_path, first, last, names):
    table = read(tmp_path, f"id\tname\nw\t{first}\n{PLAIN_ROWS}{last}")
    assert table.column("name").to_pylist()[9001:] == names


def test_a_short_row_may_hold_a_long_cell(tmp_path):
    assert len(read(tmp_path, f"id,name\n1,a\n{'x' * 200_000}\n")) == 2


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ('"","mpg"\n"Mazda",21\n"Fiat",30\n', {"row name": "Mazda", "mpg": "21"}),
        ("id,tags,note\n1,a|b\n2,c|d,x\n3,e|f\n4,g|h,y\n", {"id": "1", "tags": "a|b", "note": ""}),
    ],
)
def test_no_row_of_data_is_taken_for_the_header(tmp_path, content, first):
    assert next(read(tmp_path, content, expected=()).rows()) == (2, first)
