"""Writes a partition folder with Spark. See docs/spark.md."""

from graphfeed.spark._partitioning import partition

__all__ = ["partition"]
