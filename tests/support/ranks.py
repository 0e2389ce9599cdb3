"""The ranks of a job as threads, each with a connection of its own."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import graphfeed as gf


@contextlib.contextmanager
def connected(addresses):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(gf.connect(address)) for address in addresses]


def outcomes(function, items):
    """Call function(rank, item) for all at once. Give each one's result or error."""
    with ThreadPoolExecutor(len(items)) as pool:
        futures = [pool.submit(function, rank, item) for rank, item in enumerate(items)]
        return [future.exception() or future.result() for future in futures]


def results(function, items):
    returned = outcomes(function, items)
    for each in returned:
        if isinstance(each, BaseException):
            raise each
    return returned


def errors(function, items, kind):
    """Every rank must fail with that kind of error, and the same text, which is returned."""
    returned = outcomes(function, items)
    assert all(isinstance(each, kind) for each in returned), returned
    (text,) = set(map(str, returned))
    return text
