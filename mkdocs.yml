site_name: decisiongym
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
nav:
  - index.md
  - Using it:
      - environments.md
      - agents.md
      - partners.md
      - comparisons.md
      - demonstrations.md
      - clusters.md
      - your-own-task.md
  - Settings:
      - mepomdp.md
      - models.md
      - solvers.md
      - stage-graphs.md
      - causal-bandits.md
      - causal-models.md
      - ad-hoc-teamwork.md
      - kitchen.md
      - moving-out.md
  - Evidence:
      - findings.md
      - speed.md
  - Reference:
      - reference/agents.md
      - formats.md
      - architecture.md
  - Each environment:
      - reference/MEPOMDP-v0.md
      - reference/Tiger-v0.md
      - reference/RockSample-v0.md
      - reference/Bird-v0.md
      - reference/RobotNavigation-v0.md
      - reference/StageGraph-v0.md
      - reference/CausalBandit-v0.md
      - reference/QueryBandit-v0.md
      - reference/BitGame-v0.md
      - reference/PredatorPrey-v0.md
      - reference/Foraging-v0.md
      - reference/Kitchen-v0.md
      - reference/MovingOut-v0.md
