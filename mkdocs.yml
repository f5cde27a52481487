# The manual as one site. tools/docs/build runs MkDocs, and tools/docs/hooks.py adds the pages that docs/ lacks.
site_name: isorand
site_description: One seed, the same bits on every device
site_dir: build/site
use_directory_urls: false # so that the site can be read from a folder
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
hooks: [tools/docs/hooks.py]
theme: {name: readthedocs, highlightjs: false, navigation_depth: 3}
extra_css: [site.css]
markdown_extensions:
  - codehilite: {guess_lang: false}
  - toc: {permalink: true}
not_in_nav: /source/

nav:
  - index.md
  - installing.md
  - Making random numbers:
      - python.md
      - diffusion.md
      - comfyui.md
      - seeds.md
      - command-line.md
      - c-api.md
      - gpu.md
  - Intervals and tests:
      - statistics.md
      - python-statistics.md
      - formulas.md
      - designs.md
      - many-columns.md
      - large-data.md
      - wild-bootstrap.md
      - guide-ab-test.md
      - guide-comparing-models.md
      - files.md
  - Checking results:
      - receipts.md
      - auditing.md
      - gpu-check.md
      - quality.md
      - performance.md
      - performance-results.md
  - Reference:
      - reference.md
      - reference/python.md
      - reference/command.md
      - reference/isorand.md
      - reference/analysis.md
      - reference/statistics.md
      - reference/partial.md
      - reference/audit.md
      - streams.md
      - changelog.md
  - Working on isorand:
      - contributing.md
      - architecture.md
      - extending.md
      - porting.md
      - testing.md
