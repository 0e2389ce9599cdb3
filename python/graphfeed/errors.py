"""The exceptions that Graphfeed raises."""

from typing import NoReturn


class Error(Exception):
    """The base class of Graphfeed's errors. Raised as itself, it means a fault in Graphfeed."""


class InvalidArgumentError(Error, ValueError):
    """An option, ID, name or input file is wrong. This is also a `ValueError`."""


class UnknownLoaderError(Error):
    """The loader is closed, or the server does not know it."""


class DamagedDataError(Error):
    """A partition, checkpoint or message is damaged, or does not match the rest."""


class ResourceExhaustedError(Error):
    """Memory, disk space or file descriptors ran out, or a limit was exceeded."""


class UnavailableError(Error):
    """A server or sampler is gone and could not be recovered, or a rank is missing.

    See docs/guides/failures.md.
    """


class OperatingSystemError(Error):
    """A call to the operating system failed, as for a missing file or a port in use."""


class AccessDeniedError(Error):
    """The token is missing or wrong."""


class TableLostError(Error):
    """A table's rows are gone: it was dropped, or a server that held some has restarted.

    See docs/guides/tables.md#lost-tables.
    """


class _PicklingError(InvalidArgumentError, TypeError):
    """Also a TypeError, which frameworks catch when they test whether a value can be pickled."""


def _refuse_pickling() -> NoReturn:
    raise _PicklingError(
        "a graph and its loaders, samplers and rows cannot be pickled, as they belong to this "
        "process's connection; in the other process, call gf.connect(graph.address) and create "
        "them there"
    )
