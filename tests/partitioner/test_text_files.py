"""Edge lists as people save them: the same graph as a clean file gives, or a clear refusal."""

import bz2
import gzip
import resource

import numpy as np
import pyarrow as pa
import pytest

import graphfeed as gf
from support import graphs
from support.partitioning import (
    edges_of,
    fingerprint,
    partition,
    refusal,
    stored_edges,
    succeed,
    write,
)

CLEAN = "src,dst,w\n10,11,0.5\n11,12,2\n12,14,-1.25\n"
NAMED = "src,dst\nann,bob b\nbob b,zoë\nzoë,ann\n"


def read(folder, text, *arguments):
    write(folder, edges_txt=text)
    succeed(folder, "--edges=edges.txt", *arguments)
    return fingerprint(folder / "parts")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace(",", ",,"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\r\n"),
        bz2.compress(CLEAN.encode()),
        pa.compress(CLEAN.encode(), "zstd", asbytes=True),
        CLEAN.replace(",0.5", ',"0,5"').replace("-1.25", '"-1,25"'),
        "~from,~to,w\n" + CLEAN[10:],
        ":START_ID(Person),:END_ID(Person),w\n" + CLEAN[10:],
        "h,w,t\n10,0.5,11\n11,2,12\n12,-1.25,14\n",
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        b"".join(gzip.compress(part.encode(), mtime=0) for part in (CLEAN[:20], CLEAN[20:])),
        "My edges, as exported\nsecond title,,\n,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Edges by weight\n" + CLEAN.replace(",", " "),
        "% a remark\n// another\n# src dst w\n10 11\t0.5\n  11  12 2\n#1 2 3\n12\t14 -1.25",
        "w,Target,Source\n0.5,11,10\n2,12,11\n-1.25,14,12\n",
        "FromNodeId,w,to_node\n10,0.5,11\n11,2,12\n12,-1.25,14\n",
        ",user_id,friend_id,w\n0,10,11,0.5\n1,11,12,2\n2,12,14,-1.25\n",
        '"from" "to" "w"\n"1" 10 11 0.5\n"2" 11 12 2\n"3" 12 14 -1.25\n',
        '"a" "b" "w"\n"1" 10 11 0.5\n"2" 11 12 2\n"3" 12 14 -1.25\n',
        "Source,Target,Label,w\n10,11,,0.5\n11,12,,2\n12,14,,-1.25\n",
        "src,dst,w\n10.0,1.100000e+01,5e-1\n11.0,12.0,+2\n12.0,14.0,-1.25\n",
        "\ufeffsrc,dst,w\n10,11,0.5\n\ufeffsrc,dst,w\n11,12,2\n12,14,-1.25\n",
    ],
)
def test_an_untidy_file_gives_the_clean_graph(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        NAMED.removeprefix("src,dst\n"),
        NAMED.replace(",", "\t"),
        NAMED.replace(",", " ").replace("bob b", '"bob b"'),
        "Friends\n# a remark\n" + NAMED.replace(",", ", ").replace("\n", "\r\n"),
        NAMED.encode("utf-16"),
    ],
)
def test_an_untidy_file_of_strings_gives_the_clean_graph(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, NAMED)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (CLEAN.replace(",", ":"), ["--separator=:"]),
        ("3 3\n" + CLEAN, ["--skip-rows=1"]),
        ("! a remark\n" + CLEAN + "! 1,2,3\n", ["--comment=!"]),
        ("1,2,3\n" + CLEAN[10:], ["--header=yes", "--columns=src,dst,w"]),
        ("0.5,x,11,10\n2,y,12,11\n-1.25,z,14,12\n", ["--columns", "edges.txt=w,-,dst,src"]),
        ("w,b,a\n0.5,11,10\n2,12,11\n-1.25,14,12\n", ["--src-column=a", "--dst-column=2"]),
        ("src;dst;w\n10;11;0,500\n11;12;2,000\n12;14;-1,250\n", ["--decimal=,"]),
        (CLEAN.replace("\n1", "\n001"), ["--ids=integer"]),
    ],
)
def test_each_inference_has_a_flag(tmp_path, text, flags):
    assert read(tmp_path, text, *flags) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann,bob\ncat,dan\n", 'line 1: "ann,bob" could be a header or a row; give --header'),
        (NAMED + "#tag,ann\n", 'line 5: "#tag,ann" could be a comment or a row'),
        ("#tag,ann\nann,bob\nbob,ann\n", 'line 1: "#tag,ann" could be a comment or a row'),
        ("ann\nbob,cat\ncat,bob\n", "line 1: it has 1 columns"),
        ("a\tlikes\tb\nb\thates\ta\n", "not clear which columns are the ends"),
        ("a,b,source\n1,2,3\n", "not clear which columns are the ends"),
        ("src,from,to\n1,2,3\n", 'both column "src" and column "from"'),
        ("3 2\n0 1 0.5\n1 2 0.5\n", "line 1: it has 2 columns, and the table has 3"),
        ("txn_id,user_id,item_id\n1,2,3\n", "not clear which columns are the ends"),
        ("created_at,follower,followee\n1,2,3\n", "not clear which columns are the ends"),
        ("tag,user\n#ai,1\n2024,4\n", 'line 2: "#ai,1" could be a comment or a row'),
        ("src\tdst\na\tb\n#\tthe\n", "line 3: "),
        ('src\tdst\na\tb\n"\tthe\nb\ta\n"\tsat\n', "line 3: a quoted field goes on in the next"),
        (NAMED + 'ann,"b\nc"\n', "line 5: an ID has a line's end in it"),
        (NAMED + "ann,NULL\n", 'line 5: "NULL" could be an ID or a missing value'),
        ("ann,bob,\ncy,di,1\ned,flo,2\n", "line 1: a value is missing (column 3)"),
        ("ann,bob\ncy,di,1\ned,flo,2\n", "line 1: it has 2 columns"),
        ("cat,dog\nhead,tail\nsun,moon\n", "could be a header or a row"),
        ("1,2,1/2/2024 3:04 PM\n", "is not a number or a date"),
        ('1,2,"[1.0e-03, 2.5]"\n2,1,[1]\n', 'line 2: "[1]" is not a vector of 2 numbers'),
        ("src,dst,v\n1,2,[1 2 ... 9]\n", 'line 2: "..." is not a number'),
        ('src,dst,v\n1,2,"1,5"\n2,1,"3,7"\n', "could mark decimals, thousands or the items of a"),
        ('1,2,"1,234.5"\n', "numbers must not mark thousands"),
        ("1;2;1.234,5\n", "numbers must not mark thousands"),
        ("1;2;12 345.5\n", "numbers must not mark thousands"),
        ("1,2,2024-01-01\n2,1,45292\n", 'line 2: "45292" mixes numbers with dates'),
        ("1,2\n" * 400 + "0x10,2\n", 'line 401: "0x10" is not a 64-bit integer'),
        (NAMED.encode("utf-16-le"), "line "),
        ("id,parent,depth\n1,0,1\n", "not clear which columns are the ends"),
        ("s,r,t\n1,2,3\n", "not clear which columns are the ends"),
        ("saddr,daddr,src_bytes,dst_bytes\n1,2,3,4\n", "not clear which columns are the ends"),
        ("a,b,src_zone,dst_zone\n1,2,3,4\n", "not clear which columns are the ends"),
        ("userId,movieId\n1,2\n2,3\n", "name two kinds of thing, and the ID at line 2 of"),
        (":START_ID(Person),:END_ID(Movie)\n1,1\n", 'relation: ["Person", to, "Movie"]'),
        ("Source,Target,Type\n1,2,Directed\n2,3,Undirected\n", "only some edges undirected"),
        ("%%MatrixMarket matrix coordinate integer general\n3 3 1\n1 2 .5\n", "declares integers"),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n1 2\n2 1\n", "one triangle"),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 4 1\n2 1\n", "must be square"),
        pytest.param("# " + "x" * 2**22 + "\n1,2\n", "longer than 2.0 MiB", id="long line"),
        ("1,2\n3,4\nTotal: 2\n", "line 3: it has 1 columns"),
        ("1,2\n3,4,5\n6,7\n", "line 2: it has 3 columns"),
        ("src,dst\nNA,NA\n1,2\n3,4\n", 'line 2: "NA" is not a 64-bit integer'),
        ("1,2\n1.23457E+11,4\n", 'line 2: "1.23457E+11" is not a 64-bit integer'),
        ("1,2\n\n-3,4\n", '-3 at line 3 of "edges.txt" is not a node ID'),
        ("1;2;1,500\n2;3;2,250\n", 'line 1: the comma in "1,500" could mark decimals'),
        ("1,2,01/02/2024\n", 'line 1: "01/02/2024" is not a number or a date'),
        ("1,2,3 Apr 2024\n", 'line 1: "3 Apr 2024" is not a number or a date'),
        ("1,2,2024-02-30\n", 'line 1: "2024-02-30" is not a number or a date'),
        ("1,2,0.5\n2,3,true\n", 'line 2: "true" mixes numbers with true and false'),
        ("1 2 {'weight': 3}\n", "starts a dictionary"),
        (NAMED + 'ann,"bob\nzoë,ann\n', "line 5: a quote is never closed"),
        (NAMED + '"a"b,ann\n', "line 5: a quoted field goes on after its quote"),
        (NAMED + "#REF!,ann\n", 'line 5: "#REF!" is a spreadsheet\'s error'),
        (NAMED.encode() + b"ann,z\xe9\n", "line 5: the text is not UTF-8"),
        (gzip.compress(b"1,2\n" * 1000, mtime=0)[:-6], "gzip data is cut short"),
        ("% bip unweighted\n1 1\n", "numbers its sources and its destinations apart"),
        ("%%MatrixMarket matrix array real general\n2 2\n", "only a coordinate matrix"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "and declares 2"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 4\n", "4 at line 3 of"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused(tmp_path, text, message):
    write(tmp_path, edges_txt=text)
    error = refusal(tmp_path, "--edges=edges.txt")
    assert '"edges.txt"' in error
    assert message in error


@pytest.mark.parametrize("header", ["index,u,v", "time,user_id,other_user_id", "id,gene1,gene2"])
def test_a_column_that_is_named_as_no_end_is_passed_over(tmp_path, header):
    write(tmp_path, edges_csv=header + "\n0,10,11\n1,11,12\n")
    succeed(tmp_path, "--edges=edges.csv")
    assert stored_edges(tmp_path) == [[10, 11], [11, 12]]


def test_extra_columns_become_features(tmp_path):
    write(
        tmp_path,
        edges_csv="time,kind,src,dst,seen,clock,xy,xy\n"
        '1970-01-02,"a ""b"",\nc",1,2,TRUE,1600000000.25,1,2\n'
        "2024-02-29T12:00:00+01:00,plain,2,1,false,3,3,4.5\n",
    )
    printed = succeed(tmp_path, "--edges=edges.csv")
    assert "8 columns between commas, a header on line 1" in printed
    assert '"clock" is float64' in printed
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [[1, 2], [2, 1]]
        rows = {name: graph.edge_feature(name)[:].tolist() for name in ("time", "seen", "clock")}
        assert rows == {
            "time": [86400, 1709204400],
            "seen": [True, False],
            "clock": [1600000000.25, 3],
        }
        assert graph.edge_feature("xy")[:].tolist() == [[1, 2], [3, 4.5]]
        kind = graph.edge_feature("kind")
        assert [kind.categories[code] for code in kind[:]] == ['a "b",\nc', "plain"]


def test_floats_are_rounded_as_python_rounds_them(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.standard_normal(5000) * 10.0 ** rng.integers(-4, 11, 5000)
    texts = [f"{value:.{rng.integers(1, 19)}{rng.choice(['f', 'e'])}}" for value in values]
    write(tmp_path, edges_csv="".join(f"0,1,{text}\n" for text in texts))
    succeed(tmp_path, "--edges=edges.csv")
    with gf.open(tmp_path / "parts") as graph:
        assert graph.edge_feature("column3")[:].numpy().tobytes() == np.float64(texts).tobytes()


def test_matrix_market_keeps_its_ids_and_its_symmetry(tmp_path):
    write(
        tmp_path, m_mtx="%%MatrixMarket matrix coordinate real symmetric\n%\n5 5 2\n2 1 .5\n4 2 3"
    )
    assert "5 nodes (3 with edges)" in succeed(tmp_path, "--edges=m.mtx")
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [[2, 4, 1, 2], [1, 2, 2, 4]]
        assert graph.edge_feature("weight")[:].tolist() == [0.5, 3, 0.5, 3]
    succeed(tmp_path, "--edges=m.mtx", "--directed")
    assert stored_edges(tmp_path) == [[2, 4], [1, 2]]


def test_matrix_market_has_one_edge_for_an_entry_on_its_diagonal(tmp_path):
    write(tmp_path, m_mtx="%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 2 7\n3 1 4")
    succeed(tmp_path, "--edges=m.mtx")
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [[2, 3, 1], [2, 1, 3]]
        assert graph.edge_feature("weight")[:].tolist() == [7, 4, 4]
        assert graph.edge_feature("weight").dtype.is_floating_point
        options = {"fanouts": [-1], "batch_size": 1, "exclude": "both", "edge_ids": True}
        (batch,) = graph.link_loader([1], **options)
        assert batch.hops[0].edge_ids.tolist() == []


@pytest.mark.parametrize(
    ("text", "flags", "edges"),
    [
        ("h,r,t\n3,0,5\n5,1,7\n", [], [[3, 5], [5, 7]]),
        ("t,i,j\n20,1,2\n40,2,3\n", [], [[1, 2], [2, 3]]),
        ("src_bytes,src_ip,dst_ip,dst_bytes\n9,1,2,9\n", [], [[1], [2]]),
        ("user_id,item_id\n1,7\n2,8\n", [], [[1, 2], [7, 8]]),
        ("user,item\n1,2\n2,3\n", ["--src-column=user", "--dst-column=item"], [[1, 2], [2, 3]]),
        ("Source,Target,Type\n1,2,Undirected\n", [], [[1, 2], [2, 1]]),
        ("Source,Target,Type\n1,2,Undirected\n", ["--directed"], [[1], [2]]),
    ],
)
def test_names_settle_the_ends(tmp_path, text, flags, edges):
    write(tmp_path, edges_csv=text)
    succeed(tmp_path, "--edges=edges.csv", *flags)
    assert stored_edges(tmp_path) == edges


def test_the_description_in_a_refusal_can_be_pasted(tmp_path):
    write(tmp_path, ratings_csv="userId,movieId,rating\n1,1,4.0\n1,3,4.5\n2,1,3.0\n")
    write(tmp_path, GRAPH_YAML=refusal(tmp_path, "--edges=ratings.csv").split("does:")[1])
    succeed(tmp_path, "GRAPH.YAML")
    with gf.open(tmp_path / "parts") as graph:
        assert (graph.num_nodes("user"), graph.num_nodes("movie")) == (2, 2)


@pytest.mark.parametrize(
    ("text", "warning", "flags_that_settle_it"),
    [
        ("0,1\n5,6\n", "what pandas writes above unnamed columns", ["--header=no"]),
        (NAMED + "Total,ann\n", '"Total" at line 5 of "edges.csv" becomes a node', None),
        (NAMED + "ann,zoe\u0308\n", "in two of Unicode's forms", None),
        ("src,dst,kind\n1,2,Gift\n2,3,gift.\n", 'has both "Gift" and "gift."', None),
        ("src,dst,w\n1,2,\n2,3,\n", '"w" has no values, and is left out', ["--fill=w:0"]),
        ("page_id,link_id\n1,2\n2,3\n", "two kinds of thing", ["--columns=src,dst"]),
        ("src,dst,land\n1,2,NA\n2,3,DE\n3,4,FR\n", 'has the category "NA"', ["--missing=NA"]),
    ],
)
def test_a_doubtful_row_is_warned_of(tmp_path, text, warning, flags_that_settle_it):
    write(tmp_path, edges_csv=text)
    done = partition(tmp_path, "--edges=edges.csv")
    assert done.returncode == 0
    assert done.stderr.startswith("warning: ")
    assert warning in done.stderr
    if flags_that_settle_it:
        assert partition(tmp_path, "--edges=edges.csv", *flags_that_settle_it).stderr == ""


def test_many_files_are_one_table_in_natural_order(tmp_path):
    (tmp_path / "edges").mkdir()
    write(
        tmp_path / "edges",
        part1_csv="src,dst,w\n10,11,1\n",
        part2_gz=gzip.compress(b"w\tdst\tsrc\n2\t12\t11\n"),
        part3_csv="",
        part4_csv="src,dst,w\n",
        part10_csv="12,14,-1.25\n",
        _SUCCESS="done",
    )
    expected = read(tmp_path, CLEAN.replace("0.5", "1"))
    for given in (["edges"], ["edges/part*"]):
        succeed(tmp_path, "--edges", *given, out="joined")
        assert fingerprint(tmp_path / "joined") == expected
    write(tmp_path / "edges", part5_csv="src,dst,v\n1,2,3\n")
    (tmp_path / "parts").rename(tmp_path / "other")
    assert '"edges/part5.csv" has no column "w"' in refusal(tmp_path, "--edges=edges")


def test_a_flag_for_one_file_leaves_the_others(tmp_path):
    (tmp_path / "edges").mkdir()
    write(tmp_path / "edges", a_csv="1\n2\nsrc,dst,w\n10,11,0.5\n", b_csv="2,12,11\n-1.25,14,12\n")
    flags = ["--skip-rows=a.csv=2", "--columns=edges/b.csv=w,dst,src", "--separator=edges=comma"]
    succeed(tmp_path, "--edges=edges/", *flags, out="joined")
    assert fingerprint(tmp_path / "joined") == read(tmp_path, CLEAN)


def test_more_files_than_descriptors(tmp_path):
    write(
        tmp_path, p0_csv="src,dst\n", **{f"p{i}_csv": f"src,dst\nn{i},n0\n" for i in range(1, 99)}
    )
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))}
    assert "\n98 edges" in succeed(tmp_path, "--edges=p*.csv", **few)


def test_text_can_be_taken_as_it_is(tmp_path):
    write(tmp_path, edges_tsv='src\tdst\tzip\n"\tNULL\t02134\n#\t"\t7\n')
    flags = ["--quotes=no", "--comment=none", "--ids=string", "--columns=src,dst,zip:text"]
    succeed(tmp_path, "--edges=edges.tsv", *flags)
    with gf.open(tmp_path / "parts") as graph:
        assert [graph.ids().decode(ends) for ends in edges_of(graph)] == [['"', "#"], ["NULL", '"']]
        assert graph.edge_feature("zip").categories == ["02134", "7"]


@pytest.fixture(scope="module")
def long_table():
    """It spans several blocks, and has IDs of every length."""
    rng = np.random.default_rng(0)
    ends = rng.integers(2**63, size=(2, 120_000)) >> rng.integers(63, size=(2, 120_000))
    return ends, [f'{a},{b},{row},"x\n{row % 3}"\r\n' for row, (a, b) in enumerate(ends.T.tolist())]


def test_a_long_file_is_read_whole_and_in_order(tmp_path, long_table):
    ends, lines = long_table
    write(tmp_path, edges_csv="src,dst,row,note\n" + "".join(lines) + "1,1,0.5,y")
    succeed(tmp_path, "--edges=edges.csv", "--method=random")
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [[*each, 1] for each in ends.tolist()]
        assert graph.edge_feature("row")[:].tolist() == [*range(len(lines)), 0.5]
        assert graph.edge_feature("note")[:].tolist() == [*(np.arange(len(lines)) % 3), 3]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2\n", "line 200002: it has 2 columns"),
        ("1,x,1,y\n", 'line 200002: "x" is not a 64-bit integer'),
        ("1,007,1,y\n", 'line 200002: "007" has a leading zero'),
        ("1,-5,1,y\n", '-5 at line 200002 of "edges.csv"'),
        ("1,2,1,\udcff\n", "line 200002: the text is not UTF-8"),
    ],
)
def test_an_error_deep_in_a_file_has_its_line(tmp_path, long_table, line, message):
    lines = long_table[1]
    text = "src,dst,row,note\n" + "".join([*lines[:100_000], line, *lines[100_000:]])
    write(tmp_path, edges_csv=text.encode(errors="surrogateescape"))
    assert message in refusal(tmp_path, "--edges=edges.csv")


@pytest.mark.parametrize(
    ("name", "rows", "nodes"),
    [
        ("wiki-Vote.txt", 103_689, "7115 nodes,"),
        ("foodweb-baydry.konect", 2137, "128 nodes,"),
        ("netscience.mtx", 2742, "1589 nodes (1461 with edges)"),
        ("hartford_drug.edgelist", 337, "212 nodes,"),
        ("WormNet.v3.benchmark.txt", 78_736, "2445 nodes,"),
        ("ogbl_ddi", 1_067_911, "4267 nodes,"),
    ],
)
def test_published_files_need_no_flag(tmp_path, name, rows, nodes):
    printed = succeed(tmp_path, "--edges", graphs.public_folder("edge_lists") / name)
    assert f": {rows} rows;" in printed
    assert f"\n{nodes}" in printed
    assert f"\n{2 * rows if name.endswith('.mtx') else rows} edges," in printed
