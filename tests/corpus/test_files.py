import gzip
import lzma

import pytest

from spacy_mmrn import files
from spacy_mmrn.errors import InputError
from spacy_mmrn.files import atomic_output, read_lines, write_text

TEXT = "Muñoz’s\nCoruña\n"
LINES = [(1, "Muñoz’s"), (2, "Coruña")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings(save, caplog, encoding, newline):
    path = save(TEXT.replace("\n", newline).encode(encoding), "a.txt")
    assert list(read_lines(path)) == LINES
    warnings = [message for message in caplog.messages if f"{path} is not UTF-8" in message]
    assert len(warnings) == (encoding == "cp1252")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("XZ", lzma)])
def test_compression_follows_the_suffix(tmp_path, suffix, module):
    path = tmp_path / "new" / f"a.txt.{suffix}"
    write_text(path, TEXT)
    assert module.decompress(path.read_bytes()).decode() == TEXT
    assert list(read_lines(path)) == LINES


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (gzip.compress(b"text\n" * 99, mtime=0)[:-9], "a.gz", "can't be read"),
        (b"plain", "a.xz", "can't be read"),
        (b"ok \x81\x8d", "a.txt", "save it as UTF-8"),
        (b"text\n\0\0", "a.txt", "line 2: holds a zero byte"),
        (b"PK\x03\x04\x14\0", "a.xlsx", "save each sheet as CSV"),
        (b"x" * 101, "a.txt", "line 1: a line may hold 100"),
    ],
)
def test_unreadable_files(save, monkeypatch, content, name, message):
    monkeypatch.setattr(files, "MAX_LINE_LENGTH", 100)
    with pytest.raises(InputError, match=message):
        list(read_lines(save(content, name)))


def test_a_failed_write_keeps_the_old_file(save, tmp_path):
    path = save("old", "a.txt")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="not an ordinary file"):
        write_text(tmp_path, "text")


@pytest.mark.parametrize("slow", [False, True])
def test_a_private_file_stays_private(tmp_path, slow):
    (path := tmp_path / "out.jsonl").touch(mode=0o600)
    with atomic_output(path, slow=slow) as stream:
        stream.write(b"new")
    assert path.stat().st_mode & 0o777 == 0o600
