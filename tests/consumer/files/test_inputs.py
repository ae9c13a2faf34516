import gzip
import json
import os
import resource
import threading
import time
import zipfile

import pytest

from consumer.audit import framing
from consumer.errors import UserError
from consumer.files import logs
from consumer.files.inputs import open_files
from consumer.files.logs import Fault
from consumer.settings import Settings
from tests.consumer.audit.formats import FORMATS, START, Entry, console, file_log, unescaped_row

SQL = "-- 订单汇总\nINSERT INTO 汇总\nSELECT 金额 FROM 订单"
SAVED = {
    "utf-8": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be without a mark": lambda text: text.encode("utf-16-be"),
    "gbk": lambda text: text.encode("gbk"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip of utf-16 with crlf": lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-16")),
}


def read(*paths, variables=None, **settings):
    with open_files([str(path) for path in paths], Settings(**settings)) as files:
        advances = []
        items = [*files.scripts("db", variables or {}, advances.append), *files.logs(advances.append)]
        assert sum(advances) == files.size
        return items


def told_of(item):
    return item.problem.code if isinstance(item, Fault) else item.sql


def told(*paths):
    return list(map(told_of, read(*paths)))


def log_of(**seconds):
    return "".join(file_log(Entry(f"DROP TABLE {name}", start=START + s * 1000)) + "\n" for name, s in seconds.items())


def dropped(*paths):
    return "".join(sql.removeprefix("DROP TABLE ") for sql in told(*paths))


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(tmp_path, save):
    (tmp_path / "a").write_bytes(save(SQL))
    (tmp_path / "b").write_bytes(save(f"\n{file_log(Entry(SQL))}\n\n{file_log(Entry('DROP TABLE t'))}"))
    events = read(tmp_path / "a", tmp_path / "b")
    assert [(event.sql, event.logged, event.database, event.place) for event in events] == [
        (SQL, False, "db", f"{tmp_path}/a"),
        (SQL, True, "shop", f"{tmp_path}/b:2"),
        ("DROP TABLE t", True, "shop", f"{tmp_path}/b:6"),
    ]


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_every_format_is_told_from_a_script(tmp_path, write):
    entries = [Entry("SELECT 1", "EOF"), Entry(SQL), Entry("DROP TABLE t")]
    (tmp_path / "a.sql").write_text("\n".join(map(write, entries)), encoding="utf-8")
    assert told(tmp_path / "a.sql") == [SQL, "DROP TABLE t"]


@pytest.mark.parametrize("form", ["-- {}\nDROP TABLE t", "/*\n{}\n*/ DROP TABLE t", 'SELECT "\n{}\n"', "SELECT\n[\n1]"])
def test_a_script_may_quote_a_log(tmp_path, form):
    script = form.format(file_log(Entry("DROP TABLE x")))
    (tmp_path / "a.log").write_text(script)
    assert told(tmp_path / "a.log") == [script]


@pytest.mark.parametrize(
    ("start", "faults"),
    [("\0\0\0", []), ("OpenJDK can't say\n", []), ("x' FROM s|Digest=\n", ["undecodable"])],
)
def test_a_log_may_start_with_something_else(tmp_path, start, faults):
    (tmp_path / "a").write_text(start + console(Entry("DROP TABLE t")))
    assert told(tmp_path / "a") == [*faults, "DROP TABLE t"]


def test_text_copied_from_a_page_or_a_terminal(tmp_path):
    (tmp_path / "a").write_text("\x1b[1;31mSELECT\x1b[0m\xa0'\xa0';\ufeffUSE\u200b`\xa0`\x1a", encoding="utf-8")
    (tmp_path / "b").write_text(f"\x1b[32m{file_log(Entry('DROP TABLE t'))}\x1b[m\x1b[K")
    assert told(tmp_path / "a", tmp_path / "b") == ["SELECT '\xa0'; USE `\xa0`", "DROP TABLE t"]


def test_logs_are_merged_by_time_and_never_reordered(tmp_path):
    (tmp_path / "fe.audit.log").write_text(log_of(f=100))
    (tmp_path / "fe.audit.log.20260105-1.gz").write_bytes(gzip.compress(log_of(a=10, c=50, d=20).encode()))
    (tmp_path / "other-frontend.log").write_text(log_of(b=30, e=60))
    (tmp_path / "z.sql").write_text("DROP TABLE 0")
    assert dropped(tmp_path) == "0abcdef"


def test_a_time_just_before_its_predecessor_is_moved(tmp_path):
    (tmp_path / "a").write_text(log_of(a=11, b=10))
    first, second = read(tmp_path / "a")
    assert first.time == second.time


def test_more_rotated_files_than_descriptors(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = max(map(int, os.listdir("/dev/fd"))) + 20
    for number in range(allowed):
        (tmp_path / f"fe.audit.log.{number}").write_text(log_of(a=-10 * number, b=5 - 10 * number))
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, limits[1]))
    try:
        assert dropped(tmp_path) == "ab" * allowed
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_folder(tmp_path):
    for name, text in {"V10.sql": "c", "V2.SQL": "b", "1/x.ddl": "a", ".git/x.sql": "?", "README.md": "?"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"DROP TABLE {text}")
    (tmp_path / "manifest.json").write_text('{"nodes": {}}')
    assert dropped(tmp_path) == "abc"
    with open_files([str(tmp_path)], Settings()) as files:
        assert next(files.notes()).startswith(f"Left out {tmp_path}/README.md and 1 more")


def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[log_of(a=1, b=2)], daemon=True).start()
    assert dropped(tmp_path / "pipe") == "ab"


def test_a_cut_gzip_log_gives_what_it_has(tmp_path):
    data = gzip.compress(log_of(**{f"t{n}": n for n in range(3000)}).encode())
    (tmp_path / "a.gz").write_bytes(data[: len(data) // 2])
    *statements, last = told(tmp_path / "a.gz")
    assert last == "truncated"
    assert len(statements) > 1000
    assert statements == [f"DROP TABLE t{n}" for n in range(len(statements))]


@pytest.mark.parametrize("name", ["订单镕", "訂單明細", "客户堃", "用户𠮷表"])
def test_gbk_may_hold_rare_characters(tmp_path, name):
    sql = f"-- 每天汇总\nINSERT INTO {name} SELECT 金额 FROM 订单"
    (tmp_path / "a").write_text(sql, encoding="gb18030")
    assert told(tmp_path / "a") == [sql]


def test_another_encoding_matters_only_in_names(tmp_path):
    (tmp_path / "a").write_text("DROP TABLE t -- pas trouvé, Müller", encoding="latin-1")
    (tmp_path / "b").write_text("DROP TABLE Müller", encoding="latin-1")
    comment, name = read(tmp_path / "a", tmp_path / "b")
    assert comment.sql.startswith("DROP TABLE t --")
    assert "convert it to UTF-8" in name.problem.message


def test_what_cannot_be_read_names_the_cause(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "binary").write_bytes(bytes(range(1, 200)) + b"\0\1")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"DROP TABLE t")[:15])
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.sql", "DROP TABLE t")
    causes = {
        "gone": "No such file",
        "empty": "no SQL script",
        "binary": "is binary",
        "cut.gz": "cut off",
        "a.zip": "zip",
    }
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            read(tmp_path / name)


def rows(count):
    sql = 'INSERT INTO t{} SELECT \'}},{{"id": 1}}\', "订单" FROM s'
    return [Entry(sql.format(number), start=START + number) for number in range(count)]


def exported(entry):
    return {"queryId": str(entry.start), "timestamp": entry.start, "state": "OK", "stmt": entry.sql, "tags": [{}, {}]}


ARRAYS = {
    "one line": lambda entries: json.dumps(list(map(exported, entries))),
    "indented": lambda entries: json.dumps(list(map(exported, entries)), indent=4),
    "wrapped": lambda entries: json.dumps({"count": 1, "rows": list(map(exported, entries))}, indent=2),
    "auditloader": lambda entries: "[" + ",".join(map(unescaped_row, entries)) + "]",
}


@pytest.fixture
def in_small_slices(monkeypatch):
    for module in (framing, logs):
        monkeypatch.setattr(module, "SLICE_CHARACTERS", 1000)


@pytest.mark.usefixtures("in_small_slices")
@pytest.mark.parametrize("write", ARRAYS.values(), ids=ARRAYS)
def test_an_array_larger_than_any_record_is_read_in_slices(tmp_path, write):
    entries = rows(200)
    (tmp_path / "a").write_text(write(entries), encoding="utf-8")
    assert [event.sql for event in read(tmp_path / "a", max_record_bytes=2000)] == [entry.sql for entry in entries]


@pytest.mark.usefixtures("in_small_slices")
def test_stray_lines_and_a_huge_record_are_each_one_problem_and_a_long_record_is_whole(tmp_path):
    long = "INSERT INTO t SELECT '|Digest=\n', " + "a,\n" * 1000 + "a FROM s"
    huge = file_log(Entry("INSERT INTO t SELECT " + "a,\n" * 9000 + "a FROM s"))
    (tmp_path / "a").write_text(log_of(a=1) + "stray\n" * 9000 + f"{file_log(Entry(long))}\n{huge}\n" + log_of(b=2))
    assert [(told_of(item), item.place.rpartition(":")[2]) for item in read(tmp_path / "a", max_record_bytes=5000)] == [
        ("DROP TABLE a", "1"),
        ("undecodable", "1"),
        (long, "9002"),
        ("too_large", "10004"),
        ("DROP TABLE b", "19005"),
    ]


def test_a_first_record_dated_in_the_future_does_not_hold_its_file_back(tmp_path):
    (tmp_path / "a").write_text(log_of(a=50 * 365 * 86_400, b=10, d=30))
    (tmp_path / "b").write_text(log_of(c=20, e=40))
    assert dropped(tmp_path / "a", tmp_path / "b") == "abcde"


def test_a_log_that_is_all_in_the_future_is_dated_now_for_a_stored_graph(tmp_path):
    (tmp_path / "a").write_text(log_of(a=50 * 365 * 86_400, b=50 * 365 * 86_400 + 5))
    with open_files([str(tmp_path / "a")], Settings(), is_lasting=True) as files:
        assert max(event.time for event in files.logs()) <= time.time() * 1000
        assert next(files.notes()).startswith("Corrected the time of 2 records")
