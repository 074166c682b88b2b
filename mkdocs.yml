# Zensical builds the site from this file: make docs.
site_name: foldwise
strict: true
# With plain file names, the pages also open from disk.
use_directory_urls: false

theme:
  # Nothing is fetched from another host.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: auto
            extensions: [docs/docstrings.py]
            heading_level: 3
            merge_init_into_class: true
            show_root_heading: true
            show_source: false
            show_bases: false
            show_signature_annotations: true
            separate_signature: true
            members_order: source
            filters: ["!^_"]

nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - Guides: [guides/churn.md, guides/pricing.md, guides/forecasting.md]
  - Look up: [commands.md, problem-file.md, findings.md]
  - Data: [reading.md, validation.md]
  - Modelling:
      [process.md, splits.md, models.md, features.md, decisions.md, verdict.md, forecasting.md, report.md]
  - Using a model: [predicting.md, serving.md, monitoring.md]
  - Production: [champions.md, unattended.md, workspace.md, dask.md]
  - Python: [python.md, path-search.md, api.md]
  - Study: [chapters.md, explore.md]
  - The project: [benchmarks.md, architecture.md]
