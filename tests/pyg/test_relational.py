"""TensorFrames on the servers, and labels of the seeds' own."""

import numpy as np
import pandas as pd
import pytest
import torch
import torch_frame
from torch_frame import stype
from torch_frame.config import TextTokenizerConfig
from torch_frame.data import Dataset, MultiNestedTensor
from torch_geometric.data import Data, HeteroData

import graphfeed as gf
from graphfeed.pyg import FeatureStore, NeighborLoader
from support import graphs

BUYS = ("user", "buys", "item")


def tokenize(texts):
    numbers = [
        torch.tensor([len(word) for word in text.split()], dtype=torch.int64) for text in texts
    ]
    return [{"input_ids": each, "attention_mask": each > 1} for each in numbers]


def frame_of(rows, seed):
    """With a column of every kind, as PyTorch Frame makes it from a table."""
    rng = np.random.default_rng(seed)
    columns = {
        "age": (stype.numerical, rng.random(rows)),
        'größe: "cm"': (stype.numerical, rng.random(rows)),
        "town": (stype.categorical, rng.choice(["x", "y", None], rows)),
        "tags": (
            stype.multicategorical,
            [list(rng.choice(["a", "b", "c"], rng.integers(4))) for _ in range(rows)],
        ),
        "more": (stype.multicategorical, [["d"]] * rows),
        "series": (
            stype.sequence_numerical,
            [list(rng.random(rng.integers(1, 5))) for _ in range(rows)],
        ),
        "joined": (stype.timestamp, pd.to_datetime(rng.integers(10**9, size=rows), unit="s")),
        "short": (stype.embedding, list(rng.random((rows, 2)))),
        "long": (stype.embedding, list(rng.random((rows, 5)))),
        "text": (stype.text_tokenized, ["a few words"[: rng.integers(1, 12)] for _ in range(rows)]),
        "target": (stype.numerical, rng.random(rows)),
    }
    dataset = Dataset(
        pd.DataFrame({name: values for name, (_, values) in columns.items()}),
        {name: kind for name, (kind, _) in columns.items()},
        target_col="target",
        col_to_text_tokenizer_cfg=TextTokenizerConfig(tokenize),
    )
    return dataset.materialize().tensor_frame


@pytest.fixture(scope="module")
def shop():
    data = HeteroData()
    data["user"].tf, data["item"].tf, data[BUYS].tf = (
        frame_of(30, 0),
        frame_of(20, 1),
        frame_of(70, 2),
    )
    data[BUYS].edge_index = torch.randint(20, (2, 70), generator=torch.Generator().manual_seed(0))
    return data


@pytest.mark.parametrize("served", [False, True])
def test_a_batch_has_its_rows_of_each_frame(serve, shop, served, monkeypatch):
    source = serve(shop, parts=2, servers=2) if served else shop
    loader = NeighborLoader(source, [3], input_nodes="item", batch_size=8)
    with monkeypatch.context() as patch:
        patch.setattr(torch_frame.TensorFrame, "__getitem__", None)
        batches = list(loader)
    assert len(batches) == 3
    for batch in batches:
        for kind in ("user", "item"):
            assert batch[kind].tf == shop[kind].tf[batch[kind].n_id]
        assert batch[BUYS].tf == shop[BUYS].tf[batch[BUYS].e_id]


def test_a_type_that_a_batch_lacks_has_an_empty_frame(serve, shop):
    batch = next(iter(NeighborLoader(serve(shop), [3], input_nodes="user", features="tf")))
    assert (len(batch["item"].tf), batch["item"].tf.col_names_dict) == (
        0,
        shop["item"].tf.col_names_dict,
    )


def test_frames_come_through_the_native_loader_the_store_and_an_append(tmp_path):
    frame = frame_of(12, 0)
    gf.partition(tmp_path / "parts", edges=([0], [1]), num_nodes=9, node_features={"tf": frame[:9]})
    gf.append(tmp_path / "parts", node_ids=[9, 10, 11], node_features={"tf": frame[9:]})
    with gf.open(tmp_path / "parts") as graph:
        batch = graph.sampler(fanouts=[1], features=list(graph.node_features())).sample([1, 11])
        assert gf.tensor_frames.join(batch.features)["tf"] == frame[[1, 11, 0]]
        assert FeatureStore(graph).get_tensor(None, "tf", torch.tensor([10])) == frame[10]


def test_a_frame_that_is_changed_is_read_as_it_is():
    data = Data(tf=frame_of(5, 0), edge_index=torch.tensor([[0], [1]]))
    loader = NeighborLoader(data, [1], batch_size=5)
    data.tf.feat_dict[stype.numerical][:] = 7
    assert next(iter(loader)).tf == data.tf


def test_one_long_list_among_many_short_ones_is_refused(tmp_path):
    rows = 200_000
    offsets = torch.cat([torch.arange(rows), torch.tensor([rows + 999])])
    lists = MultiNestedTensor(rows, 1, torch.zeros(rows + 999), offsets)
    frame = torch_frame.TensorFrame(
        {stype.sequence_numerical: lists}, {stype.sequence_numerical: ["clicks"]}
    )
    with pytest.raises(
        gf.InvalidArgumentError, match="row 199999 of the column 'clicks' has 1000 values"
    ):
        gf.partition(
            tmp_path / "parts", edges=([0], [1]), num_nodes=rows, node_features={"tf": frame}
        )


def test_seed_labels_follow_their_seeds(numbered):
    seeds = np.array([5, 9, 5, 1])
    labels = np.arange(8.0).reshape(4, 2)
    loader = graphs.numbered_loader(
        numbered,
        seeds,
        labels=["even"],
        seed_labels=labels,
        batch_size=3,
        shuffle=True,
        expect={"label": 2},
    )
    assert loader.schema.labels["label"] == gf.TensorSpec(torch.float64, (2,))
    for batch in loader:
        assert batch.labels["label"].tolist() == labels[batch.input_index.numpy()].tolist()


def test_seed_labels_go_by_type(serve):
    graph = serve(edges={BUYS: ([0, 1], [1, 0])})
    loader = graph.node_loader(
        {"user": None, "item": [1]}, fanouts=[1], batch_size=9, seed_labels={"user": [7, 8]}
    )
    assert loader.batch(0, 0).to_pyg()["user"].y.tolist() == [7, 8]


@pytest.mark.parametrize(
    ("seeds", "options", "complaint"),
    [
        ([1, 2, 3], {"labels": []}, "a row for each of the 3 seeds"),
        ("even", {"labels": []}, "need seeds that are listed"),
        ([1, 2], {}, 'labels cannot name "label" too'),
        ([1, 2], {"labels": [], "expect": {"label": 4}}, "expect: seed_labels are int64"),
    ],
)
def test_wrong_seed_labels_are_refused(numbered, seeds, options, complaint):
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        graphs.numbered_loader(numbered, seeds, seed_labels=[0, 1], **options)
