site_name: brainnb
theme:
  name: readthedocs
  highlightjs: false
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
  - teaching.md
  - glossary.md
  - methods.md
  - results.md
  - speed.md
  - formats.md
  - api.md
  - architecture.md
