site_name: brainnb
theme:
  name: readthedocs
  highlightjs: false
hooks:
  - scripts/site_notebooks.py
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: public
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - install.md
  - parameters.md
  - batch.md
  - your-data.md
  - your-speech.md
  - your-models.md
  - recognisers.md
  - encoding.md
  - teaching.md
  - glossary.md
  - methods.md
  - results.md
  - speed.md
  - formats.md
  - API:
      - Overview: api.md
      - api/speech.md
      - api/features.md
      - api/models.md
      - api/selectivity.md
      - api/recordings.md
      - api/rsa.md
      - api/encoding.md
      - api/figures.md
      - api/results.md
  - architecture.md
