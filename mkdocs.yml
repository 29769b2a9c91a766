site_name: retick
site_description: Deterministic rollback and lockstep for Python games
use_directory_urls: false # so that the site also works from a folder
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 2 }
plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            filters: ["!^_", "!^inner$", "!^contacts$"]
            inherited_members: true
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_if_no_docstring: true
            show_signature_annotations: true
            show_source: false
nav:
  - Start:
      - index.md
      - concepts.md
      - tutorial.md
  - Writing a game:
      - state.md
      - numbers.md
      - collisions.md
      - physics.md
      - characters.md
      - paths.md
      - 3d.md
      - embedding.md
      - speed.md
      - focus.md
  - Playing online:
      - networking.md
      - internet.md
      - relay.md
      - migration.md
      - thin-clients.md
      - saves.md
      - security.md
  - Testing and shipping:
      - testing.md
      - debugging.md
      - training.md
      - shipping.md
      - cli.md
  - API reference:
      - reference/index.md
      - reference/retick.md
      - reference/physics.md
      - reference/characters.md
      - reference/paths.md
      - reference/geometry3.md
      - reference/testing.md
  - Inside:
      - performance.md
      - compatibility.md
      - protocol.md
      - formats.md
      - architecture.md
