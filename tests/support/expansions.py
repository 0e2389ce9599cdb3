"""A loader of each kind of expansion, for the numbered graph with out-edges."""

EXPANSIONS = {
    "walks": {"length": 5, "q": 2},
    "induced walks": {"length": 5, "subgraph": "induced", "edge_ids": True},
    "visits": {"fanouts": [3, 2], "strategy": "visits"},
    "disjoint and induced": {
        "fanouts": [3, 2],
        "subgraph": "induced",
        "disjoint": True,
        "compressed": True,
    },
    "bidirectional": {"fanouts": [3, 2], "subgraph": "bidirectional", "edge_ids": True},
    "both directions": {"fanouts": [2, 2], "direction": "both", "edge_ids": True},
}


def register(graph, **options):
    """Make a node loader or a walk loader in which some seeds are repeated."""
    make = graph.walk_loader if "length" in options else graph.node_loader
    seeds = [*range(300), *range(100)]
    return make(
        seeds, batch_size=100, shuffle=True, features=["feat"], seed_labels=seeds, **options
    )
