"""Trains under Lightning, and writes down each rank's batches."""

import argparse
import json
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch_geometric.nn import GraphSAGE

from graphfeed.pyg import LinkNeighborLoader, NeighborLoader
from support import pyg_graphs


def make_loader(links):
    data = pyg_graphs.plain(nodes=80)
    if links:
        labels = torch.arange(80) % 2
        return LinkNeighborLoader(
            data,
            [3],
            data.edge_index[:, :80],
            labels,
            neg_sampling_ratio=1,
            batch_size=8,
            shuffle=True,
        )
    return NeighborLoader(data, [3, 2], batch_size=8, shuffle=True, num_workers=1)


class Model(lightning.LightningModule):
    def __init__(self, links):
        super().__init__()
        self.layers, self.links, self.steps = GraphSAGE(3, 8, 2, 5), links, []

    def training_step(self, batch, _):
        labels = batch.get("edge_label", batch.y).tolist()
        self.steps.append(
            [self.current_epoch, batch.input_id.tolist(), batch.n_id.tolist(), labels]
        )
        return torch.nn.functional.cross_entropy(self.layers(batch.x, batch.edge_index), batch.y)

    def validation_step(self, batch, _):
        self.log("nodes", float(batch.num_nodes), batch_size=1, sync_dist=True)

    def train_dataloader(self):
        return make_loader(self.links)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--devices", type=int)
    parser.add_argument("--resume", type=Path)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--links", action="store_true")
    parser.add_argument("--in-hook", action="store_true", help="let the model make the loader")
    args = parser.parse_args()
    lightning.seed_everything(1 if args.resume else 0)
    model = Model(args.links)
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=args.devices,
        strategy="ddp" if args.devices > 1 else "auto",
        max_epochs=3,
        limit_train_batches=args.limit,
        logger=False,
        enable_progress_bar=False,
        callbacks=ModelCheckpoint(args.folder, "{step}", every_n_train_steps=1, save_top_k=-1),
    )
    trainer.fit(
        model, *([] if args.in_hook else [make_loader(args.links)] * 2), ckpt_path=args.resume
    )
    weights = sum(each.sum().item() for each in model.parameters())
    (args.folder / f"rank{trainer.global_rank}.json").write_text(json.dumps([model.steps, weights]))
