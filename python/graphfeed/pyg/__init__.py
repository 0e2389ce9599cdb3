"""PyG's loaders on Graphfeed's servers and samplers. See docs/guides/pyg.md.

Importing this package imports PyG. `import graphfeed` alone does not.
"""

from graphfeed.pyg._loaders import LinkNeighborLoader, NeighborLoader
from graphfeed.pyg._sampler import NeighborSampler
from graphfeed.pyg._stores import FeatureStore, GraphStore

__all__ = ["FeatureStore", "GraphStore", "LinkNeighborLoader", "NeighborLoader", "NeighborSampler"]
