"""Writes a partition folder with Spark. See docs/guides/spark.md."""

from graphfeed.spark._partitioning import partition

__all__ = ["partition"]
