"""Supplies the arguments that GraphStorm's launcher would add, under any other launcher.

Without `--ip-config` the ranks would not connect, and without `--local-rank` all would use one GPU.
"""

import argparse
import functools
import os
import tempfile
from typing import IO, Any


@functools.cache
def _host_file() -> IO[str]:
    """An empty file: GraphStorm checks that it exists, and `initialize` ignores it."""
    return tempfile.NamedTemporaryFile("w", prefix="graphfeed-hosts-")


def supply_launcher_arguments(module: Any) -> None:
    """Set them as defaults, which override the YAML file but not the script's command line."""
    make_parser = module.get_argument_parser

    @functools.wraps(make_parser)
    def get_argument_parser() -> argparse.ArgumentParser:
        parser: argparse.ArgumentParser = make_parser()
        if os.environ.get("GRAPHFEED_ADDRESS") and "LOCAL_RANK" in os.environ:
            parser.set_defaults(
                ip_config=_host_file().name, local_rank=int(os.environ["LOCAL_RANK"])
            )
            if part_config := os.environ.get("DGL_CONF_PATH"):
                parser.set_defaults(part_config=part_config)
        return parser

    module.get_argument_parser = get_argument_parser
