# The quick checks of .ci/run. They use the pinned tools of the activated .venv, so that they agree with CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, markdown]
      - id: import-linter
        name: import-linter
        entry: lint-imports
        language: system
        files: ^(decisiongym/|pyproject\.toml$)
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^(decisiongym/|pyproject\.toml$)
        pass_filenames: false
