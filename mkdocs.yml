# The site that ./dev docs builds.
site_name: Graphfeed
site_dir: build/site
strict: true
use_directory_urls: false  # So that the pages also open as files.
hooks: [scripts/manual/pages.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/

theme:
  name: material
  font: false  # The site loads nothing from other hosts.
  icon:
    logo: material/graph-outline
  palette:
    primary: indigo
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [scripts/manual/docstrings.py]
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            filters: ["!^_", "^__(getitem|setitem|call|len)__$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_overloads: false
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/first-model.md
      - tutorials/from-pyg.md
      - tutorials/from-graphstorm.md
      - tutorials/larger-than-memory.md
      - tutorials/growing-graph.md
  - Guides:
      - Setting up:
          - guides/installing.md
          - guides/upgrading.md
      - Bringing a script:
          - guides/pyg.md
          - guides/distdgl.md
          - guides/migration.md
      - Bringing a graph:
          - guides/partitioning.md
          - guides/input-tables.md
          - guides/input-files.md
          - guides/object-stores.md
          - guides/spark.md
          - guides/versions.md
          - guides/inspecting.md
      - Training:
          - guides/loaders.md
          - guides/links.md
          - guides/walks.md
          - guides/relational.md
          - guides/requests.md
          - guides/tables.md
          - guides/inference.md
          - guides/gpu.md
      - Running jobs:
          - guides/clusters.md
          - guides/bottlenecks.md
          - guides/memory.md
          - guides/failures.md
          - guides/resuming.md
          - guides/sharing.md
          - guides/monitoring.md
  - Reference:
      - reference/glossary.md
      - Python:
          - reference/python/graphs.md
          - reference/python/loaders.md
          - reference/python/batches.md
          - reference/python/partitioning.md
          - reference/python/tables.md
          - reference/python/errors.md
          - reference/python/pyg.md
          - reference/python/distdgl.md
          - reference/python/spark.md
      - reference/cli.md
      - reference/cpp.md
      - reference/sampling.md
      - reference/limits.md
      - reference/benchmarks.md
      - Formats:
          - reference/partition-format.md
          - reference/checkpoint-format.md
          - reference/ring-layout.md
  - Internals:
      - internals/architecture.md
      - internals/extending.md
      - internals/testing.md
