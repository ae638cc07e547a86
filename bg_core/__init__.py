"""Instance-based learning on plain vectors: boundary graph, boundary forest and k-d tree."""

from bg_core.forest import BoundaryForest
from bg_core.graph import BoundaryGraph
from bg_core.kdtree import KDTree

__all__ = ["BoundaryForest", "BoundaryGraph", "KDTree"]
