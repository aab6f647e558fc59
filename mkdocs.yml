site_name: decisiongym
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
hooks:
  - scripts/docs_hooks.py
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_if_no_docstring: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
# The hooks fill the empty sections from the benchmarks and the public modules.
nav:
  - Start:
      - index.md
      - installation.md
      - environments.md
      - rendering.md
      - agents.md
      - comparisons.md
  - Settings: []
  - Using it:
      - ppo.md
      - partners.md
      - pools.md
      - demonstrations.md
      - pixels.md
      - recipes.md
      - clusters.md
      - your-own-task.md
  - Evidence:
      - findings.md
      - speed.md
  - Reference:
      - glossary.md
      - reference/agents.md
      - input.md
      - formats.md
      - architecture.md
  - Each environment: []
  - API: []
