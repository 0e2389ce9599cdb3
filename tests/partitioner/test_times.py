"""Times keep their meaning, whatever their unit, zone, range or storage."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphfeed as gf
from support.partitioning import refusal, rows_of, succeed, write

NOON = np.datetime64("2024-06-01T12:00:00", "ns")
DAYS = np.array(["2024-06-01", "2024-06-02", "2030-01-01"], "datetime64[D]")


def table(times):
    """An edge into node 0 at each time."""
    return pa.table({"src": [1] * len(times), "dst": [0] * len(times), "time": times})


def visible(graph, when, **options):
    """The IDs of the edges that node 0 sees, by the relation's name."""
    with graph.sampler(fanouts=[-1], time="time", edge_ids=True, **options) as sampler:
        (hop,) = sampler.sample({"n": [0]}, seed_times={"n": when}).hops
    return {key[1]: sorted(ids.tolist()) for key, ids in hop.edge_ids.items()}


def relations(**tables):
    return {("n", name, "n"): each for name, each in tables.items()}


@pytest.fixture
def mixed(tmp_path):
    """The same three days, in every form, and one edge for the last day there is."""
    text = "src,dst,time\n" + "".join(f"1,0,{day}T02:00:00.000001+02:00\n" for day in DAYS)
    write(tmp_path, fine_csv=text, whole_csv=text.replace(".000001", ""))
    write(tmp_path, form_csv="src,dst,time\n1,0,01/06/2024\n1,0,02/06/2024\n1,0,01/01/2030\n")
    edges = relations(
        days=table([*DAYS.tolist(), datetime.date(9999, 12, 31)]),
        ns=table(DAYS.astype("datetime64[ns]")),
        zoned=table(pa.array(DAYS.astype("datetime64[ms]"), pa.timestamp("ms", "Asia/Tokyo"))),
        strings=table(DAYS.astype(str)),
        fine=tmp_path / "fine.csv",
        whole=tmp_path / "whole.csv",
        form=gf.Source(tmp_path / "form.csv", time_format={"time": "%d/%m/%Y"}),
        plain=gf.Source(table(DAYS.astype(int) * 86_400_000), time_unit={"time": "ms"}),
        arrays=([1] * 3, [0] * 3),
    )
    features = {"arrays": {"time": DAYS.astype("datetime64[h]")}}
    gf.partition(tmp_path / "parts", edges=edges, edge_features=features, parts=2, method="random")
    with gf.open(tmp_path / "parts", servers=2) as graph:
        yield graph


def test_relations_in_every_unit_are_compared_as_times(mixed):
    names = [key[1] for key in mixed.edge_types]
    units = [mixed.edge_feature("time", name).time_unit for name in names]
    assert units == ["D", "ns", "ms", "s", "s", "s", "s", "ms", "s"]
    assert visible(mixed, NOON) == {name: [0] for name in names}
    assert visible(mixed, DAYS[1]) == {name: [0] if name == "fine" else [0, 1] for name in names}
    assert visible(mixed, DAYS[1], strict_time=True) == {name: [0] for name in names}
    assert visible(mixed, DAYS[1] + np.timedelta64(1, "us"))["fine"] == [0, 1]
    assert visible(mixed, np.datetime64("2260", "Y"))["days"] == [0, 1, 2]


def test_a_link_is_bounded_by_its_own_time_in_every_relation(mixed):
    options = {"time": "time", "fanouts": [-1], "batch_size": 1, "edge_ids": True}
    (batch,) = mixed.link_loader({"days": [1]}, **options, exclude="none")
    assert batch.hops[0].edge_ids["n", "ns", "n"].sort().values.tolist() == [0, 1]
    assert batch.seed_times["n", "days", "n"].tolist() == [DAYS[1].astype("M8[ns]").astype(int)]
    with pytest.raises(gf.InvalidArgumentError, match="beyond what int64 holds in ns"):
        mixed.link_loader({"days": [3]}, **options)


def test_seed_times_that_could_be_misread_are_refused(mixed):
    with pytest.raises(gf.InvalidArgumentError, match="in more than one unit; give datetime64"):
        visible(mixed, [1_717_243_200])
    with pytest.raises(gf.InvalidArgumentError, match="beyond what int64 holds in ns"):
        visible(mixed, datetime.date(3000, 1, 1))
    with pytest.raises(gf.InvalidArgumentError, match="NaT at position 0"):
        visible(mixed, np.array(["NaT"], "datetime64[s]"))


TOKYO = pd.Timestamp("2024-06-01 21:00:00", tz="Asia/Tokyo")


@pytest.mark.parametrize(
    "noon",
    [
        NOON,
        [NOON],
        datetime.datetime(2024, 6, 1, 12),
        [TOKYO.to_pydatetime()],
        TOKYO,
        pd.Series([TOKYO]),
        pd.DatetimeIndex([TOKYO]),
        pl.Series([TOKYO.to_pydatetime()]),
        pa.array([TOKYO]),
        1_717_243_200,
    ],
    ids=lambda value: type(value).__name__,
)
def test_seed_times_in_any_form(serve, noon):
    seconds = NOON.astype("datetime64[s]") + np.arange(-1, 2)
    assert visible(serve(edges=relations(r=table(seconds))), noon) == {"r": [0, 1]}


@pytest.mark.parametrize("second", ["2024-06-01T12:00:00", "1969-06-01T12:00:00"])
def test_a_finer_seed_time_sees_just_the_edges_before_it(serve, second):
    graph = serve(edges=relations(r=table(np.datetime64(second) + np.arange(2))))
    for strict in (False, True):
        for later, expected in [(-1, []), (1, [0]), (10**9 - 1, [0]), (10**9 + 1, [0, 1])]:
            when = np.datetime64(second, "ns") + later
            assert visible(graph, when, strict_time=strict) == {"r": expected}


def test_nanoseconds_in_text_stay_apart(tmp_path):
    write(
        tmp_path, e_csv="src,dst,time\n1,0,2024-06-01 12:00:00.000000001\n1,0,2024-06-01 12:00 UTC"
    )
    assert '"time" int64 in ns' in succeed(tmp_path, "--edges=e.csv")
    assert rows_of(tmp_path / "parts", "time", True) == [NOON.astype(int) + 1, NOON.astype(int)]


def test_files_of_one_table_take_the_finest_unit_and_repartitioning_keeps_it(tmp_path):
    for unit in ("ms", "us"):
        pq.write_table(table(pa.array([7], pa.timestamp(unit))), tmp_path / f"{unit}.parquet")
    np.save(tmp_path / "born.npy", DAYS[:2])
    succeed(tmp_path, "--edges=*.parquet", "--node-feature=born=born.npy", out="first")
    printed = succeed(tmp_path, "first")
    assert '"time" int64 in us' in printed
    assert '"born" int64 in D' in printed
    assert rows_of(tmp_path / "parts", "time", True) == [7000, 7]


def test_plain_numbers_beside_times(tmp_path):
    def partition(numbers):
        edges = relations(a=table(DAYS.astype("datetime64[ms]")), b=table(numbers))
        gf.partition(tmp_path, edges=edges)

    with pytest.raises(gf.InvalidArgumentError, match=r"times in ms at row 0 .* plain numbers at"):
        partition([1_717_243_200])
    with pytest.warns(UserWarning, match="give their unit"):
        partition([1_717_243_200_000])
    with gf.open(tmp_path) as graph, pytest.warns(UserWarning, match="taken to be in ms too"):
        assert visible(graph, NOON) == {"a": [0], "b": [0]}


def test_dates_are_no_seed_times_for_plain_numbers(serve):
    with pytest.raises(gf.InvalidArgumentError, match="the stored times are plain numbers"):
        visible(serve(edges=relations(r=table([5]))), NOON)


def test_appended_times_take_the_stored_unit(tmp_path):
    gf.partition(tmp_path, edges=table(pa.array([1000], pa.timestamp("ms"))))
    gf.append(tmp_path, edges=table([datetime.date(1970, 1, 2)]))
    gf.append(tmp_path, edges=([1], [0]), edge_features={"time": np.array([10**9], "M8[ns]")})
    with pytest.raises(gf.InvalidArgumentError, match="cannot be held as a whole number of ms"):
        gf.append(tmp_path, edges=table(pa.array([1], pa.timestamp("us"))))
    with pytest.raises(gf.InvalidArgumentError, match="in ms, and from row 0 on it is given plain"):
        gf.append(tmp_path, edges=([1], [0]), edge_features={"time": [1_893_456_000]})
    assert rows_of(tmp_path, "time", True) == [1000, 86_400_000, 1000]


def test_another_form_of_date_has_a_flag(tmp_path):
    write(tmp_path, e_csv="src,dst,day\n1,0,1970/01/15\n1,0,soon\n")
    assert "--time-format" in refusal(
        tmp_path, "--edges=e.csv", "--columns=src,dst,day", "--missing=soon"
    )
    flags = "--edges=e.csv", "--time-format=day:%Y/%m/%d"
    assert 'line 3: "soon" is not a time of the form' in refusal(tmp_path, *flags)
    succeed(tmp_path, *flags, "--missing=soon", "--fill=day:1970-01-02")
    assert rows_of(tmp_path / "parts", "day", True) == [14 * 86_400, 86_400]


@pytest.mark.parametrize(
    ("text", "form", "seconds"),
    [
        ("02/01/1970 00:00:01.25", "%d/%m/%Y %H:%M:%S.%f", 86_401.25),
        ("1970-01-01 10:00 +0900", "%Y-%m-%d %H:%M %z", 3600),
        ("1970-01-01 10:00 UTC", "%Y-%m-%d %H:%M %Z", 36_000),
        ("1970-01-01 10:00 PST", "%Y-%m-%d %H:%M %Z", None),
        ("31/02/2024", "%d/%m/%Y", None),
        ("01/02/24", "%d/%m/%Y", None),
    ],
)
def test_a_format_reads_only_real_times(tmp_path, text, form, seconds):
    source = gf.Source(table([text]), time_format={"time": form})
    if seconds is None:
        with pytest.raises(gf.InvalidArgumentError, match="is not a time of the form"):
            gf.partition(tmp_path, edges=source)
    else:
        gf.partition(tmp_path, edges=source)
        assert rows_of(tmp_path, "time", True) == [seconds]


def test_times_in_a_matrix_count_seconds_in_every_block(tmp_path):
    rows = "0.5,1970-01-02 00:00:00\n" * 60_000 + "0.5,1970-01-01 23:59:60.5\n"
    write(tmp_path, e_csv="2,1\n", x_csv=rows)
    succeed(tmp_path, "--edges=e.csv", "--node-feature=x=x.csv", "--method=random")
    assert rows_of(tmp_path / "parts", "x")[-60_001::60_000] == [[0.5, 86_400], [0.5, 86_400.5]]


def test_what_could_move_a_time_is_warned_of(tmp_path):
    edges = table(DAYS.astype("datetime64[us]"))
    with pytest.warns(UserWarning, match="rounding may move"):
        gf.partition(tmp_path, edges=edges, store_as={"time": "float32"})
    gf.partition(tmp_path, edges=edges)
    with gf.open(tmp_path) as graph, pytest.warns(UserWarning, match="look like dates in s, and"):
        graph.node_loader([0], fanouts=[1], batch_size=1, time="time", seed_times=[1_717_243_200])


def test_a_frame_that_is_indexed_by_time_keeps_it(tmp_path):
    gf.partition(tmp_path, edges=pd.DataFrame({"src": 1, "dst": 0}, pd.DatetimeIndex(DAYS)))
    assert rows_of(tmp_path, "time", True) == DAYS.astype("datetime64[s]").astype(int).tolist()
