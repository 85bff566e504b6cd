# `make docs` builds the manual into site/.
site_name: featscape
use_directory_urls: false # so that the site also opens from disk
hooks: [tools/site_files.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # which would come from another host
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            # Members that only featscape itself calls are left out.
            filters: ["!^_", "!^(complement|energy_at|from_columns|from_header|named|of|predict_coded|totals_of)$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Home: README.md
  - Choose features:
      - "Start here: from a file to a model": docs/tutorial.md
      - docs/choosing.md
      - docs/predicting.md
      - docs/regression.md
      - docs/leaks.md
      - docs/time.md
  - Study landscapes:
      - "Start here: a first landscape": docs/landscapes.md
      - docs/method.md
      - docs/figures.md
      - docs/difficulty.md
      - docs/objectives.md
      - docs/searches.md
      - docs/wide.md
      - docs/sampling.md
      - docs/reproduction.md
  - Set it up and run it:
      - docs/data.md
      - docs/models.md
      - docs/losses.md
      - docs/config.md
      - config/README.md
      - docs/cluster.md
      - docs/performance.md
  - Look it up:
      - docs/api.md
      - docs/reference.md
      - docs/model-rules.md
      - docs/store.md
      - CHANGELOG.md
      - src/featscape/data/tables/CREDITS.md
  - Work on it:
      - CONTRIBUTING.md
      - docs/architecture.md
