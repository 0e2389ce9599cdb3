"""What each type of column becomes, whichever reader it comes through."""

import datetime
import re
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import graphfeed as gf
from support.partitioning import edges_of, refusal, rows_of, succeed, write

ENDS = {"src": [0, 1, 2], "dst": [1, 2, 0]}
NAN = float("nan")


def store(folder, column, name="x", **options):
    gf.partition(folder, edges=gf.Source(pa.table({**ENDS, name: column}), **options))
    return rows_of(folder, name, of_edges=True)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([0.5, None, 2], pa.float32()), [0.5, None, 2]),
        (pa.array(np.float16([0.5, 1, 2]), mask=np.array([0, 1, 0], bool)), [0.5, None, 2]),
        ([Decimal("1.25"), None, Decimal("-3.50")], [1.25, None, -3.5]),
        (pa.array([2**60, 1, 2], pa.decimal128(38, 0)), [2**60, 1, 2]),
        (["b", None, "a"], [1, -1, 0]),
        (["b", "", "a"], [2, 0, 1]),
        (pa.array(["b", None, "a"], pa.string_view()), [1, -1, 0]),
        (pa.array([30, 10, 30]).dictionary_encode(), [30, 10, 30]),
        ([[1.0, 2], None, [None, 4]], [[1, 2], [None, None], [None, 4]]),
        (["[1, 2]", "[3, 4]", "[5, 6]"], [[1, 2], [3, 4], [5, 6]]),
        (
            pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(12).reshape(3, 2, 2)),
            np.arange(12).reshape(3, 2, 2).tolist(),
        ),
    ],
)
def test_a_column_keeps_its_meaning(tmp_path, column, expected):
    assert store(tmp_path / "frame", column) == expected
    pq.write_table(pa.table({**ENDS, "x": column}), tmp_path / "e.parquet", row_group_size=1)
    gf.partition(tmp_path / "file", edges=tmp_path / "e.parquet")
    assert rows_of(tmp_path / "file", "x", of_edges=True) == expected


@pytest.mark.parametrize(
    ("column", "fill", "expected"),
    [
        ([1, None, 3], 0, [1, 0, 3]),
        ([1, None, 3], 0.5, [1, 0.5, 3]),
        ([1, None, 3], NAN, [1, None, 3]),
        ([NAN, None, 3], -1, [-1, -1, 3]),
        ([True, None, False], False, [True, False, False]),
        (["b", None, "c"], "a", [1, 0, 2]),
        ([None] * 3, 7, [7] * 3),
        ([datetime.date(1970, 1, 3), None, None], datetime.date(1970, 1, 2), [2, 1, 1]),
    ],
)
def test_fill_settles_a_missing_value(tmp_path, column, fill, expected):
    assert store(tmp_path, column, fill={"x": fill}) == expected


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ([1, None, 3], {}, 'edges: column "x": row 1: a value is missing; give --fill'),
        ([True, True, None], {}, "row 2: a value is missing"),
        ([datetime.date(2020, 1, 1), None, None], {}, "row 1: a value is missing"),
        ([1, None, 3], {"fill": {"x": "soon"}}, '"soon" cannot fill a column of the type int64'),
        (pa.array([1, None, 3], pa.int8()), {"fill": {"x": 300}}, "cannot fill a column"),
        ([True, None, True], {"fill": {"x": -1}}, "cannot fill a column"),
        (["a", "b", "c"], {"features": {"g": ["src", "x"]}}, "categories cannot be grouped"),
        (["0000-00-00", "2024-01-01", "2024-01-02"], {}, 'row 0: "0000-00-00" is not a number or'),
        ([1, 2, 3], {"fill": {"z": 0}}, 'fill "z" names none of'),
        ([1, 2, 3], {"features": ["z"]}, 'no column "z" (valid: "src", "dst", "x")'),
        (pa.array([1, 2**70, 2], pa.decimal128(38, 0)), {}, "row 1: the decimal is not a 64-bit"),
    ],
)
def test_what_cannot_be_stored_is_refused(tmp_path, column, options, message):
    with pytest.raises(gf.InvalidArgumentError, match=re.escape(message)):
        store(tmp_path / "parts", column, **options)
    assert not (tmp_path / "parts").exists()


def test_a_missing_label_is_marked(tmp_path):
    assert store(tmp_path, [3, None, 0], "label") == [3, -1, 0]
    assert store(tmp_path, [True, None, False], "y") == [1, -1, 0]
    with pytest.raises(gf.InvalidArgumentError, match="row 2 of edges is -1, which would also"):
        store(tmp_path, [1, None, -1], "label")


def test_missing_cells_of_text_are_settled_by_the_whole_column(tmp_path):
    """The first blocks of `late` have no values, and those of `w` only integers."""
    count = 150_000
    lines = [f"0,2,{i % 3 or ''},{i % 2 or 'NA'},,\n" for i in range(count)]
    write(tmp_path, e_csv="src,dst,label,w,late,never\n" + "".join(lines) + "0,2,5,0.5,2.5,\n")
    printed = succeed(tmp_path, "--edges=e.csv")
    assert '"label" has 50000 missing values, which become -1' in printed
    assert "left out column 6" in printed
    with gf.open(tmp_path / "parts") as graph:
        assert list(graph.edge_features()) == ["label", "w", "late"]
        label, w, late = (graph.edge_feature(name)[:] for name in graph.edge_features())
    assert label.tolist() == [-1, 1, 2] * (count // 3) + [5]
    assert w.nan_to_num(9).tolist() == [9, 1] * (count // 2) + [0.5]
    assert late.nan_to_num(9).tolist() == [9] * count + [2.5]


def test_a_fill_with_no_file_is_for_whichever_has_the_column(tmp_path):
    write(tmp_path, e_csv="src,dst\n0,1\n", n_csv="id,age\n0,31\n1,\n")
    files = "--edges=e.csv", "--nodes=n.csv"
    assert '"n.csv": line 3: a value is missing (column 2); give --fill' in refusal(
        tmp_path, *files
    )
    assert 'fill "size" names no' in refusal(tmp_path, *files, "--fill=size:0")
    succeed(tmp_path, *files, "--fill=age:0")
    assert rows_of(tmp_path / "parts", "age") == [31, 0]


@pytest.mark.parametrize(
    "cell", ["{}, {}", "[{}, {}]", "[ {}  {} ]", "[{}\n {}]", "({}, {})", "{{{},{}}}", "{} {}"]
)
def test_a_vector_in_a_cell(tmp_path, cell):
    rows = [[0.5, -2.5e-3], [2.0, 1.0]]
    lines = [f'{i},"{cell.format(*row)}"\n' for i, row in enumerate(rows)]
    write(tmp_path, e_csv="src_id,dst_id\n0,1\n", n_csv="node_id,feat\n" + "".join(lines))
    succeed(tmp_path, "--edges=e.csv", "--nodes=n.csv")
    assert rows_of(tmp_path / "parts", "feat") == np.float32(rows).tolist()


@pytest.mark.parametrize(("mark", "expected"), [(",", [1.5, 3.75]), (".", [[1, 5], [3, 75]])])
def test_the_decimal_mark_settles_a_comma_in_a_cell(tmp_path, mark, expected):
    write(tmp_path, e_csv='src,dst,v\n1,2,"1,5"\n2,1,"3,75"\n')
    succeed(tmp_path, "--edges=e.csv", f"--decimal={mark}")
    assert rows_of(tmp_path / "parts", "v", of_edges=True) == expected


UUIDS = [uuid.UUID(int=number * 0x0123456789ABCDEF0123456789ABCDEF) for number in (3, 1, 2)]


@pytest.mark.parametrize(
    ("ids", "strings"),
    [
        (pa.array([each.bytes for each in UUIDS], pa.uuid()), list(map(str, UUIDS))),
        (pa.array([each.bytes for each in UUIDS], pa.binary(16)), list(map(str, UUIDS))),
        (pa.array([5, -(2**30), 7], pa.int32()), ["5", "-1073741824", "7"]),
        (pa.array([5, -(2**60), 7], pa.decimal128(38, 0)), ["5", str(-(2**60)), "7"]),
        (pa.array([5, 2**60, 7], pa.decimal128(38, 0)), None),
        (pa.array([5.0, 2**40, 7]), None),
    ],
)
def test_ids_of_a_warehouse(tmp_path, ids, strings):
    pq.write_table(pa.table({"src": ids, "dst": ids[::-1]}), tmp_path / "e.parquet")
    succeed(tmp_path, "--edges=e.parquet")
    with gf.open(tmp_path / "parts") as graph:
        sources = edges_of(graph)[0]
        assert (graph.ids().decode(sources) if strings else sources) == (strings or ids.to_pylist())


@pytest.mark.parametrize("mark", [-1, -999_999_999, -(2**31)])
def test_a_mark_for_no_node_is_not_taken_for_a_hash(tmp_path, mark):
    write(tmp_path, e_csv=f"src,dst\n1,2\n2,{mark}\n")
    assert "is not a node ID" in refusal(tmp_path, "--edges=e.csv")
    succeed(tmp_path, "--edges=e.csv", "--dangling=drop")
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [[1], [2]]


def test_a_name_with_a_month_in_it_is_a_category(tmp_path):
    write(tmp_path, e_csv="src,dst,plan\n1,2,Marketing Q1 2021\n2,1,Decor 10 2020\n")
    succeed(tmp_path, "--edges=e.csv")
    assert rows_of(tmp_path / "parts", "plan", of_edges=True) == [1, 0]


def test_categories_of_one_name_share_their_codes_through_appends(tmp_path):
    def edges(*labels):
        return pa.table({"src": [0] * len(labels), "dst": [1] * len(labels), "label": labels})

    train, test = ("a", "train", "a"), ("a", "test", "a")
    gf.partition(tmp_path, edges={train: edges("good", "bad"), test: edges("good", "odd")})
    gf.append(tmp_path, edges={"train": edges("new", None)})
    gf.append(tmp_path, edges={"test": edges("last", "new")})
    gf.append(tmp_path, edges={"test": edges(None)})
    assert rows_of(tmp_path, "label", True, "train") == [1, 0, 3, -1]
    assert rows_of(tmp_path, "label", True, "test") == [1, 2, 4, 3, -1]
    with gf.open(tmp_path) as graph:
        feature = graph.edge_feature("label", "test")
        assert feature.categories == ["bad", "good", "odd", "new", "last"]
        assert feature.dtype == torch.int64
        for use in ("weight", "time"):
            with pytest.raises(gf.InvalidArgumentError, match=f"{use}: .*holds categories"):
                graph.node_loader({"a": [1]}, fanouts=[1], batch_size=1, **{use: "label"})


@pytest.mark.parametrize("column", [[1, -999, 3], [1.0, -999.0, 3.0]])
def test_a_number_may_mark_a_missing_value(tmp_path, column):
    options = {"missing": -999, "fill": {"x": 0}}
    assert store(tmp_path / "parts", column, **options) == [1, 0, 3]
    write(tmp_path, e_csv="src,dst,x\n" + "".join(f"1,2,{value}\n" for value in column))
    gf.partition(tmp_path / "parts", edges=gf.Source(tmp_path / "e.csv", **options))
    assert rows_of(tmp_path / "parts", "x", of_edges=True) == [1, 0, 3]


def test_a_fill_takes_the_shape_of_later_rows(tmp_path):
    lists = pa.array([None] * 40 + [[1, 2]], pa.list_(pa.float32()))
    table = pa.table({"src": [0] * 41, "dst": [1] * 41, "x": lists})
    gf.partition(tmp_path, edges=gf.Source(table, fill={"x": 7}))
    with gf.open(tmp_path) as graph:
        assert graph.edge_feature("x")[:].tolist() == [[7, 7]] * 40 + [[1, 2]]
        assert graph.edge_feature("x").dtype == torch.float32


def test_arrays_that_numpy_wrapped_over_lines(tmp_path):
    rows = np.random.default_rng(0).integers(1, 99, (3, 64)) / 4
    lines = [f'{i},"{row}"\n' for i, row in enumerate(rows)]
    write(tmp_path, e_csv="2,1\n", n_csv="id,x\n" + "".join(lines))
    succeed(tmp_path, "--edges=e.csv", "--nodes=n.csv")
    assert rows_of(tmp_path / "parts", "x") == rows.tolist()
