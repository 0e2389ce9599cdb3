"""Runs commands that change the folder `parts` in a working folder, and reads the result."""

import pytest

import graphfeed as gf
from support.partitioning import contents
from support.processes import graphfeed


def change(folder, command, *arguments):
    done = graphfeed(command, "parts", *arguments, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def stored_files(parts):
    return {path: held for path, held in contents(parts).items() if path.name != "writer.lock"}


def refused_change(folder, command, *arguments, **options):
    before = stored_files(folder / "parts")
    done = graphfeed(command, "parts", *arguments, cwd=folder, **options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert stored_files(folder / "parts") == before
    return done.stderr


def refused_append(parts, **arguments):
    before = stored_files(parts)
    with pytest.raises(gf.InvalidArgumentError) as caught:
        gf.append(parts, **arguments)
    assert stored_files(parts) == before
    return str(caught.value)


def _values(feature, ids):
    rows = feature[ids].tolist()
    return [feature.categories[code] for code in rows] if feature.categories else rows


def rows_of(parts, removed=(), **serving):
    """Return a list for each column, by type and relation name, with strings as they were given."""
    tables = {}
    with gf.open(parts, num_samplers=1, **serving) as graph:

        def named(ids, kind):
            return graph.ids(kind).decode(ids) if graph.ids(kind).are_strings else ids.tolist()

        for kind in graph.node_types:
            ids = graph.node_ids(kind)
            tables[kind] = {"id": named(ids, kind)} | {
                name: _values(graph.node_feature(name, kind), ids)
                for name in graph.node_features(kind)
            }
        for key in graph.edge_types:
            ids = [id for id in range(graph.num_edges(key) + len(removed)) if id not in removed]
            sources, destinations = graph.find_edges(ids, key)
            tables[key[1]] = {"src": named(sources, key[0]), "dst": named(destinations, key[2])} | {
                name: _values(graph.edge_feature(name, key), ids)
                for name in graph.edge_features(key)
            }
    return tables
