"""`graphfeed ids`, beside the Python client's form of the same mapping."""

import csv
import io
import os
import pty
import re
import subprocess

import pytest

import graphfeed as gf
from support.folders import copy_without
from support.processes import graphfeed

WORDS = ["bob", "alice", "", "7", "a,b", "[a,b]", "{}", "%%", "verify", " x ", 'say "hi"', "é漢"]
CONTROLS = ["a\tb", "a\nb", "a\r\nb", "\x1b[2J", "\x9b2J", "\u2028", "back\\x09slash"]
STRINGS = [*WORDS, *CONTROLS, "nul\0", "--csv", "long" * 200]
IN_ORDER = sorted(STRINGS, key=str.encode)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ids") / "parts"
    edges = {("user", "buys", "item"): (STRINGS, range(len(STRINGS)))}
    gf.partition(folder, edges=edges, parts=2, method="random")
    return folder


@pytest.fixture(scope="module")
def folder(whole):
    """The mapping needs no partition."""
    return copy_without(whole, whole.with_name("top"), 0, 1)


def lines(*arguments):
    done = graphfeed("ids", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def unescape(field):
    def character(match):
        return "\\" if match[0] == "\\\\" else chr(int(match[0][2:], 16))

    return re.sub(r"\\\\|\\x..|\\u....", character, field)


def test_the_listing_gives_back_any_string(folder):
    header, *rows = (line.split("\t") for line in lines(folder))
    assert header == ["id", "string"]
    assert [(int(number), unescape(field)) for number, field in rows] == list(enumerate(IN_ORDER))
    assert all(field.isprintable() for _, field in rows)


def test_csv_holds_the_strings_as_they_are(folder):
    text = subprocess.check_output(["graphfeed", "ids", folder, "--csv"]).decode()
    rows = csv.DictReader(io.StringIO(text, newline=""))
    assert [(int(row["id"]), row["string"]) for row in rows] == list(enumerate(IN_ORDER))


def test_csv_is_escaped_on_a_terminal(folder):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown:
        number = str(IN_ORDER.index("\x1b[2J"))
        command = ["graphfeed", "ids", folder, "--csv", "--decode", number]
        subprocess.run(command, stdout=terminal, check=True)
        assert shown.readline() == b'"\\x1b[2J"\r\n'
        os.close(terminal)


def test_both_ways_agree_with_the_client(whole, folder):
    given = [*WORDS, *CONTROLS]
    numbers = [IN_ORDER.index(string) for string in given]
    assert lines(folder, "--type", "user", "--encode", *given) == list(map(str, numbers))
    assert lines(folder, "--encode=--csv") == [str(IN_ORDER.index("--csv"))]
    for string in ("{}", "[a,b]", ""):
        assert lines(folder, "--encode", string) == [str(IN_ORDER.index(string))]
    assert graphfeed("ids", folder, "bob").returncode == 2
    assert list(map(unescape, lines(folder, "--decode", *numbers))) == given
    with gf.open(whole, servers=2) as graph:
        assert graph.ids("user").encode(IN_ORDER).tolist() == list(range(len(IN_ORDER)))
        assert graph.ids("user").decode(range(len(IN_ORDER))) == IN_ORDER


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--encode", "bob", "eve\x9b"], 'there is no "user" node "eve\\u009b"'),
        (["--decode", "0", len(STRINGS)], f"(valid: 0 to {len(STRINGS) - 1})"),
        (["--decode", "-1"], 'node "-1"'),
        (["--decode", "1x"], 'node "1x"'),
        (["--type", "item"], "were given as integers"),
        (["--type", "shop"], '--type: there is no node type "shop" (valid: "user", "item")'),
    ],
)
def test_a_mistake_prints_nothing_but_its_cause(folder, arguments, message):
    done = graphfeed("ids", folder, *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_two_types_with_strings_need_a_choice(tmp_path):
    gf.partition(tmp_path, edges={("a", "r", "b"): (["x", "y"], ["z", "z"])})
    assert "--type: the graph has several node types" in graphfeed("ids", tmp_path).stderr
    assert lines(tmp_path, "--type", "b") == ["id\tstring", "0\tz"]


def test_answers_come_in_the_order_typed_or_not_at_all(folder):
    assert list(map(unescape, lines(folder, "--decode", 2, "--decode", 1, 3))) == [
        IN_ORDER[i] for i in (2, 1, 3)
    ]
    done = graphfeed("ids", folder, 1, "--decode", 0)
    assert (done.returncode > 0, done.stdout) == (True, "")


def test_formulas_are_warned_of_or_kept_from_a_spreadsheet(tmp_path):
    ids = ["+1", "-2+3", "=1+1", "@SUM(A1)", "plain"]
    gf.partition(tmp_path, edges=(ids, ids))
    plain, guarded = (graphfeed("ids", tmp_path, flag) for flag in ("--csv", "--spreadsheet"))
    assert "4 IDs start with" in plain.stderr
    assert not guarded.stderr
    cells = [row[1] for row in csv.reader(io.StringIO(guarded.stdout))]
    assert cells[1:] == [f"'{each}" for each in ids[:4]] + ["plain"]
