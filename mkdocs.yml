site_name: poisonsim
site_description: Simulate data poisoning of bandit recommenders, and the defenses against it
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another host
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: leaderboard/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            members_order: source
nav:
  - Start here: index.md
  - Guides:
      - test-a-defense.md
      - check-your-site.md
      - paper.md
  - Reference:
      - scenarios.md
      - data.md
      - policies.md
      - attacks.md
      - audience.md
      - defenses.md
      - own-code.md
      - bench.md
      - leaderboard.md
      - audit.md
      - studies.md
      - report.md
      - sql.md
      - logs.md
      - glossary.md
      - api.md
  - Internals:
      - architecture.md
      - scoring.md
      - fewest-rows.md
      - score-views.md
      - speed.md
