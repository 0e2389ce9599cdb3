"""Partition the graph of a GRAPH.yaml on Spark:

spark-submit "$(python -m graphfeed.spark --script)" GRAPH.yaml --parts 64 --out FOLDER
"""

import argparse
import sys

import graphfeed
from graphfeed.spark import partition


def _stored_as(text: str) -> tuple[str, str]:
    name, _, dtype = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError("it must be FEATURE=DTYPE")
    return name, dtype


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m graphfeed.spark",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add = parser.add_argument
    add("data", metavar="GRAPH.yaml")
    add("--script", action="store_true", help="print this file's path, for spark-submit")
    add("--out", required=True, help="a folder that all hosts share, or a URL")
    add("--parts", type=int, default=1)
    add("--method", choices=["propagation", "random"], help="unless the graph has an assignment")
    add("--train-mask", metavar="FEATURE", help="spread these nodes evenly too")
    add("--seed", type=int, default=0)
    add("--undirected", action="store_true", default=None, help="add each edge's reverse")
    add("--directed", action="store_false", dest="undirected", help="add none")
    add("--out-edges", action="store_true", help="store each edge with its source too")
    add("--store-as", type=_stored_as, action="append", default=[], metavar="FEATURE=DTYPE")
    add("--task-memory", type=int, default=1024, metavar="MIB", help="for each task's buffers")
    add("--any-path", action="store_true", help="allow files outside the GRAPH.yaml's folder")
    return parser


def main() -> None:
    if sys.argv[1:] == ["--script"]:
        print(__file__)
        return
    options = vars(_parser().parse_args())
    del options["script"]
    folder, memory = options.pop("out"), options.pop("task_memory") << 20
    options["store_as"] = dict(options["store_as"])
    try:
        summary = partition(folder, **options, memory=memory)
    except graphfeed.Error as error:
        sys.exit(f"graphfeed: {error}")
    nodes, edges = sum(summary.nodes), sum(summary.edges)
    print(
        f"{nodes} nodes and {edges} edges in {len(summary.nodes)} partitions, with "
        f"{summary.cut_edges / max(edges, 1):.1%} of the edges cut"
    )


if __name__ == "__main__":
    main()
