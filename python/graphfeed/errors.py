"""Everything that Graphfeed raises."""

from typing import NoReturn


class Error(Exception):
    """The base of all Graphfeed's errors."""


class InvalidArgumentError(Error, ValueError):
    """The caller asked for something that cannot be."""


class UnknownLoaderError(Error):
    """The loader was closed, or the server does not know it."""


class DamagedDataError(Error):
    """A file or message does not hold what its format promises."""


class ResourceExhaustedError(Error):
    """Memory, disk or a limit ran out."""


class UnavailableError(Error):
    """A server or sampler is gone, or cannot be reached."""


class OperatingSystemError(Error):
    """The operating system refused, as for a missing file or a port in use."""


class AccessDeniedError(Error):
    """The server wants a token, or another one."""


class TableLostError(Error):
    """A table's rows are gone: it was dropped, or a server that held some has restarted."""


class _PicklingError(InvalidArgumentError, TypeError):
    """Frameworks that try whether a value can be pickled catch a TypeError."""


def _refuse_pickling() -> NoReturn:
    raise _PicklingError(
        "a graph and its loaders, samplers and rows cannot be pickled, as they belong to this "
        "process's connection; in another, call gf.connect(graph.address) and make them anew"
    )
