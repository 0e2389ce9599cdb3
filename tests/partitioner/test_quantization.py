"""What `store_as` of 8 or 4 bits keeps of a column, and what it refuses."""

import warnings

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import processes
from support.partitioning import fingerprint, manifest, partition, refusal, succeed
from support.processes import graphfeed
from support.quantized import decode

ROWS = 20_000
LARGEST = np.finfo(np.float32).max


@pytest.fixture(params=[8, 4])
def bits(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def store(folder, values, bits, **options):
    gf.partition(
        folder,
        edges=([0], [0]),
        node_features={"x": values},
        store_as={"x": f"{bits}bit"},
        **options,
    )
    return decode(folder, "x")


def table_of(folder):
    return manifest(folder)["node_types"][0]["features"][0]["quantization"]


def columns(*each):
    return np.stack(each, axis=1).astype(np.float32)


def check_close(stored, values, bits):
    """As close as even steps over a normal column allow."""
    stored, values = stored.astype(np.float64), values.astype(np.float64)
    error = np.sqrt(((stored - values) ** 2).mean(axis=0)) / values.std(axis=0)
    assert error.max() < {8: 0.012, 4: 0.16}[bits], error


def test_each_column_has_its_own_scale_and_offset(tmp_path, rng, bits):
    scales, offsets = np.array([1, 1e-20, 1e20, 1, 10, 0.01]), np.array([0, 0, 0, 1e4, -2000, 50])
    values = (rng.standard_normal((ROWS, 6)) * scales + offsets).astype(np.float32)
    stored = store(tmp_path, values, bits)
    check_close(stored, values, bits)
    assert (stored.min(axis=0) == values.min(axis=0)).all()
    assert (stored.max(axis=0) == values.max(axis=0)).all()
    assert (tmp_path / "part0/nodes0.feature0.bin").stat().st_size == ROWS * 6 * bits // 8


@pytest.mark.parametrize("rows", [3, 30, 300, ROWS])
def test_in_8_bits_no_value_of_a_tame_column_is_off_by_over_half_a_step(tmp_path, rng, rows):
    values = np.hstack([rng.standard_normal((rows, 50)), rng.random((rows, 50))]).astype(np.float32)
    error = np.abs(store(tmp_path, values, 8) - values).max(axis=0)
    assert (error <= np.ptp(values, axis=0) / 500).all()


@pytest.mark.parametrize("rows", [50, ROWS])
@pytest.mark.parametrize(("mean", "outlier"), [(0, 1e9), (0, -LARGEST), (5, 0), (1e4, 1.01e4)])
def test_one_outlier_is_kept_and_spoils_nothing(tmp_path, rng, bits, rows, mean, outlier):
    values = (mean + rng.standard_normal(rows)).astype(np.float32)
    values[7] = outlier
    stored = store(tmp_path, values, bits)
    assert stored[7] == values[7]
    check_close(np.delete(stored, 7), np.delete(values, 7), bits)


def test_several_outliers_or_a_common_marker_spoil_nothing(tmp_path, rng, bits):
    values = rng.standard_normal((ROWS, 2)).astype(np.float32)
    values[:10, 0] = 10.0 ** np.arange(3, 13)
    values[:2000, 1] = -999
    stored = store(tmp_path, values, bits)
    check_close(stored[2000:], values[2000:], bits)
    assert (stored[:10, 0] > 2).all()
    assert (stored[:2000, 1] == -999).all()


def test_a_heavy_tail_leaves_steps_for_the_bulk(tmp_path, rng, bits):
    values = columns(rng.standard_t(2, ROWS), rng.pareto(1.5, ROWS))
    stored = store(tmp_path, values, bits)
    assert (np.median(np.abs(stored - values), axis=0) < {8: 0.3, 4: 0.5}[bits]).all()
    for column in range(2):
        assert (np.diff(stored[np.argsort(values[:, column]), column]) >= 0).all()


@pytest.mark.parametrize("mean", [0, 0.5, 100, -100])
def test_sparse_columns_keep_their_zeroes_and_their_rare_values(tmp_path, rng, bits, mean):
    values = np.zeros((ROWS, 20), np.float32)
    values[:100] = mean + rng.uniform(-1, 1, (100, 20))
    stored = store(tmp_path, values, bits)
    assert not stored[100:].any()
    assert np.abs(stored - values).max() < {8: 0.005, 4: 0.1}[bits]


def test_columns_of_few_values_are_exact(tmp_path, rng, bits):
    values = columns(
        *(np.full(ROWS, constant) for constant in (0, 0.1, -LARGEST, 1e-45)),
        rng.random(ROWS) < 0.5,
        np.arange(ROWS) == 9,
        rng.choice([-1, 0, 1], ROWS),
        rng.choice([0.1, 0.7, 1e30], ROWS),
        rng.choice([-LARGEST, 0, LARGEST], ROWS),
        rng.integers(2**bits, size=ROWS),
        rng.integers(-5, 6, ROWS),
        rng.integers(2010, 2022, ROWS),
        np.minimum(rng.geometric(0.5, ROWS), 14),
    )
    np.testing.assert_array_equal(store(tmp_path, values, bits), values, strict=True)


def test_ranges_at_the_limits_of_float32_stay_finite(tmp_path, rng, bits):
    values = columns(*(rng.uniform(low, 1, ROWS) * LARGEST for low in (-1, -1, 0.999)))
    values[0], values[1, :2], values[2, 1] = LARGEST, -LARGEST, 0
    stored = store(tmp_path, values, bits)
    assert np.isfinite(stored).all()
    assert stored[2, 1] == 0
    check_close(stored, values, bits)


def test_the_table_follows_from_the_values_alone(tmp_path, rng, bits):
    values = rng.standard_t(3, (3000, 5)).astype(np.float16) + np.float16([0, 0, 0, 500, -30])
    values[:2, 0] = [0.0, -0.0]
    expected = store(tmp_path / "plain", values.astype(np.float32), bits)
    order = rng.permutation(len(values))
    for given, options in [
        (values, {}),
        (values.astype(np.float64), {"parts": 3, "method": "random"}),
        (values[order], {"node_ids": order}),
    ]:
        np.testing.assert_array_equal(store(tmp_path / "other", given, bits, **options), expected)
        assert table_of(tmp_path / "other") == table_of(tmp_path / "plain")
    brain = torch.from_numpy(values).bfloat16()
    np.testing.assert_array_equal(
        store(tmp_path / "brain", brain, bits), store(tmp_path / "wide", brain.float(), bits)
    )


def test_the_memory_bound_changes_nothing_of_a_wide_feature(tmp_path, rng):
    values = rng.standard_normal((40, 6000)).astype(np.float32)
    store(tmp_path / "free", values, 8)
    store(tmp_path / "bound", values, 8, memory=128 * 2**20)
    assert fingerprint(tmp_path / "bound") == fingerprint(tmp_path / "free")


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ([[1.0, 2.0], [3.0, np.nan]], r'"x": column 1 \(from 0\) is nan at row 1, .* float16'),
        (np.float16([[-np.inf, 2], [3, 4]]), r"column 0 \(from 0\) is -inf at row 0"),
        (np.float64([1, 1e300]), "1e.300 at row 1 is too large for float32"),
        ([1, 2], "is int64, and only floats"),
        ([True, False], "is bool, and only floats"),
        (np.zeros((2, 0)), "has no numbers"),
    ],
)
def test_what_cannot_be_stored_is_refused(tmp_path, bits, values, complaint):
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        store(tmp_path / "parts", values, bits)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def files(tmp_path, rng):
    np.save(tmp_path / "edges.npy", rng.integers(500, size=(3000, 2)))
    np.save(tmp_path / "x.npy", rng.standard_normal((500, 7)).astype(np.float32))
    np.save(tmp_path / "w.npy", rng.standard_normal((3000, 3)).astype(np.float32))
    return ["--edges=edges.npy", "--num-nodes=500", "--undirected", "--method=random"]


FEATURES = [
    "--node-feature=x=x.npy",
    "--edge-feature=w=w.npy",
    "--store-as=x=8bit",
    "--store-as=w=4bit",
]


def test_adding_and_repartitioning_give_the_folder_that_one_run_does(tmp_path, files):
    done = partition(tmp_path, *files, *FEATURES, out="direct")
    assert '"x" float32[7] in 8 bits' in done.stdout
    assert '"w" float32[3] in 4 bits' in done.stdout
    assert "of 9000 values lie beyond" in done.stderr

    succeed(tmp_path, *files, parts=3)
    for flags in (FEATURES[::2], FEATURES[1::2]):
        assert graphfeed("add-feature", "parts", *flags, cwd=tmp_path).returncode == 0
    for flags in ([], ["--store-as=x=8bit"]):
        succeed(tmp_path, "parts", "--method=random", *flags)
        assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "direct")
    assert graphfeed("verify", tmp_path / "parts").returncode == 0


def test_a_stored_feature_can_be_stored_in_another_way(tmp_path, files):
    succeed(tmp_path, *files, *FEATURES, out="codes")
    values = decode(tmp_path / "codes", "x")
    succeed(tmp_path, "codes", "--store-as=x=4bit")
    np.testing.assert_array_equal(
        decode(tmp_path / "parts", "x"), store(tmp_path / "direct", values, 4)
    )
    succeed(tmp_path, "codes", "--store-as=x=float32", "--store-as=w=float16")
    assert "quantization" not in (tmp_path / "parts/graph.json").read_text()
    with gf.open(tmp_path / "parts") as graph:
        np.testing.assert_array_equal(graph.node_feature("x")[:].numpy(), values, strict=True)


def test_the_command_names_the_file_that_has_a_nan(tmp_path, files):
    values = np.load(tmp_path / "x.npy")
    values[321, 4] = np.nan
    np.save(tmp_path / "x.npy", values)
    assert 'column 4 (from 0) is nan at row 321 of "x.npy"' in refusal(tmp_path, *files, *FEATURES)


@pytest.mark.parametrize("rows", [1, 2, 5, 100, 3000])
def test_any_mixture_keeps_its_order_its_zeroes_and_its_extremes(tmp_path, rng, bits, rows):
    def cluster():
        centre, spread = rng.choice([-1, 0, 1], 2) * 10.0 ** rng.uniform(
            *rng.choice([(-44, 37), (-2, 4)]), 2
        )
        values = centre + spread * rng.standard_normal(rows)
        return values.round() if rng.random() < 0.3 else values

    def mixture():
        chosen = rng.choice(4, rows, p=rng.dirichlet([0.3] * 4))
        return np.choose(chosen, [np.zeros(rows), cluster(), cluster(), cluster()])

    values = np.sort(columns(*(mixture() for _ in range(1000))), axis=0)
    stored = store(tmp_path, values, bits)
    assert (stored[[0, -1]] == values[[0, -1]]).all()
    assert (stored[1:] >= stored[:-1]).all()
    assert not stored[values == 0].any()


def test_python_warns_of_values_that_are_clipped_or_crowded(tmp_path):
    normal = np.random.default_rng(0).standard_normal((5000, 2)).astype(np.float32)

    def warnings_of(values):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            features = {"x": values}
            gf.partition(tmp_path, edges=([0], [1]), node_features=features, store_as={"x": "8bit"})
        return " ".join(str(each.message) for each in caught)

    assert warnings_of(normal) == ""
    assert "about 2 of 10006 values lie beyond" in warnings_of(
        np.r_[normal, [[90, 0], [300, 0], [999, 0]]]
    )
    assert "in 1 of 2 columns, of which the first is column 1" in warnings_of(
        np.c_[normal[:, 0], np.exp(4 * normal[:, 1])]
    )


def test_the_first_of_two_ways_to_store_one_feature_is_used_and_said(tmp_path):
    (tmp_path / "edges.csv").write_text("0,1\n")
    np.save(tmp_path / "x.npy", np.ones(2))
    flags = ["--edges=edges.csv", "--node-feature=x=x.npy", "--parts=1", "--out=parts"]
    done = processes.graphfeed(
        "partition", *flags, "--store-as=x=8bit", "--store-as=x=4bit", cwd=tmp_path
    )
    assert done.returncode == 0
    assert 'gives "x" both "8bit" and "4bit"; the first is used' in done.stdout
    (feature,) = manifest(tmp_path / "parts")["node_types"][0]["features"]
    assert feature["quantization"]["bits"] == 8
