site_name: ambiguity-fit
site_description: Hierarchical Bayesian models of ambiguity attitudes and beliefs
docs_dir: out/pages # tools/manual.py puts them there, with the references filled in
site_dir: out/site
use_directory_urls: false # so that the pages also open from a folder, with no server

theme:
  variant: classic
  font: false # the site loads nothing from other hosts
  icon:
    logo: material/chart-bell-curve
  palette:
    primary: blue grey
    accent: blue
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]

nav:
  - Start here:
      - Getting started: index.md
      - Tutorial: tutorial.md
  - How-to guides:
      - your-data.md
      - files.md
      - stated-values.md
      - formulas.md
      - questions.md
      - people.md
      - analysis.md
      - paper.md
      - planning.md
      - experiment.md
      - adaptive.md
      - options.md
      - events.md
      - learning.md
      - adding-an-agent.md
      - pymc.md
      - r.md
      - hbayesdm.md
  - Explanation:
      - models.md
      - checks.md
      - bandit.md
      - minimax.md
      - sampler.md
      - benchmarks.md
  - Reference:
      - commands.md
      - api.md
      - layouts.md
      - saved-files.md
      - development.md

extra_css: [manual.css]

markdown_extensions:
  - tables
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            show_signature_annotations: true
            line_length: 72
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options:
              # One line may describe several arguments, and the signature has the types.
              warn_unknown_params: false
              warn_missing_types: false
