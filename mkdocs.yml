# The manual as a site. `make site` writes it to site/. Its search needs a server: `.venv-site/bin/mkdocs serve`.
site_name: ros_dls_ik
use_directory_urls: false
strict: true
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: |
  /examples/
  /license.md
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from another server
  navigation_depth: 3
extra_css: [site.css, code.css]
markdown_extensions:
  - codehilite: {guess_lang: false}
  - toc: {permalink: "#"}

nav:
  - Start:
      - Overview: index.md
      - Installation: installation.md
      - Walk-through: walk-through.md
      - Examples: examples/index.md
      - Words: words.md
  - Set up a robot:
      - own-robot.md
      - ros2-control.md
      - mujoco.md
      - mobile.md
      - launch.md
      - safety.md
      - watchdog.md
  - Command it:
      - library.md
      - senders.md
      - teleoperation.md
      - jobs.md
      - force.md
  - Avoid obstacles:
      - collisions.md
      - scene.md
      - cameras.md
      - routes.md
  - Watch and tune:
      - viewer.md
      - feedback.md
      - planner.md
      - tuning.md
  - Look up:
      - api.md
      - ros-interface.md
      - parameters.md
      - command-line.md
      - Changelog: changelog.md
  - How it works:
      - control-law.md
      - benchmarks.md
      - architecture.md
