"""PyG's loaders on Graphfeed's servers and samplers. See docs/guides/pyg.md.

Importing this imports PyG, which `import graphfeed` does not.
"""

from graphfeed.pyg._loaders import LinkNeighborLoader, NeighborLoader
from graphfeed.pyg._sampler import NeighborSampler
from graphfeed.pyg._stores import FeatureStore, GraphStore

__all__ = ["FeatureStore", "GraphStore", "LinkNeighborLoader", "NeighborLoader", "NeighborSampler"]
