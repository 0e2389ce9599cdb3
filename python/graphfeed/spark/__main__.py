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
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("data", metavar="GRAPH.yaml", help="The file that describes the graph, or an OGB folder.")
    add(
        "--script",
        action="store_true",
        help="Print the path of this script, for spark-submit, and exit. Give it alone.",
    )
    add(
        "--out",
        required=True,
        help="The partition folder to write: a path that the driver and all executors share, "
        "or a URL.",
    )
    add("--parts", type=int, default=1, help="The number of partitions. Default: 1.")
    add(
        "--method",
        choices=["propagation", "random"],
        help="How to assign nodes to partitions. Leave it out if the graph has an assignment. "
        "Default: propagation.",
    )
    add(
        "--train-mask",
        metavar="FEATURE",
        help="A node mask whose nodes are spread evenly over the partitions too. "
        "It needs the method propagation.",
    )
    add("--seed", type=int, default=0, help="The random seed of the method. Default: 0.")
    add(
        "--undirected",
        action="store_true",
        default=None,
        help="Add the reverse of every edge. Default: only if the input says it is undirected.",
    )
    add(
        "--directed",
        action="store_false",
        dest="undirected",
        help="Add no reverse edges, even if the input says it is undirected.",
    )
    add(
        "--out-edges",
        action="store_true",
        help="Store each edge with its source too, for sampling out-edges.",
    )
    add(
        "--store-as",
        type=_stored_as,
        action="append",
        default=[],
        metavar="FEATURE=DTYPE",
        help="Store a feature as float16, bfloat16 or float32. Repeat the flag for other "
        "names; of two for one name, the first counts.",
    )
    add(
        "--task-memory",
        type=int,
        default=1024,
        metavar="MIB",
        help="The memory for each task's buffers, in MiB, and at least 128. Default: 1024.",
    )
    add(
        "--any-path",
        action="store_true",
        help="Allow the GRAPH.yaml to name files outside its folder.",
    )
    return parser


def main() -> None:
    if sys.argv[1:] == ["--script"]:
        print(__file__)
        return
    options = vars(_parser().parse_args())
    del options["script"]
    folder, memory = options.pop("out"), options.pop("task_memory") << 20
    options["store_as"] = dict(reversed(options["store_as"]))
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
