"""Adjusts how GraphStorm reads its settings, in `graphstorm.config.argument`."""

import argparse
import contextlib
import functools
import os
import tempfile
from typing import IO, Any


@functools.cache
def _host_file() -> IO[str]:
    """An empty file: GraphStorm checks that it exists, and `initialize` ignores it."""
    return tempfile.NamedTemporaryFile("w", prefix="graphfeed-hosts-")


def _supply_launcher_arguments(module: Any) -> None:
    """Supply what GraphStorm's launcher would add, under any other launcher.

    Without `--ip-config` the ranks would not connect, and without `--local-rank` all would use one
    GPU. They are defaults, which override the YAML file but not the script's command line.
    """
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


def _make_model_folder_early(config_class: Any) -> None:
    """Make the folder of `--save-model-path` before GraphStorm checks that it can write there.

    Every rank checks a new folder by making and removing it, which can remove it just as another
    rank writes to it. A folder that exists is left alone.
    """
    check = config_class._is_path_writable

    def is_path_writable(path: str) -> bool:
        with contextlib.suppress(OSError):  # GraphStorm's check then fails, and it warns.
            os.makedirs(path, exist_ok=True)
        return bool(check(path))

    config_class._is_path_writable = staticmethod(is_path_writable)


def adjust(module: Any) -> None:
    _supply_launcher_arguments(module)
    if hasattr(module.GSConfig, "_is_path_writable"):
        _make_model_folder_early(module.GSConfig)
