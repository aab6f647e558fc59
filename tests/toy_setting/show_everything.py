"""Run in a copy of the project that has the toy setting: write its page and picture, and print where it shows up."""

import sys
from pathlib import Path

from importlinter.cli import lint_imports
from mkdocs.config import load_config

import decisiongym as dg

sys.path.insert(0, "scripts")
import docs_hooks
import draw_doc_images
import write_reference

ENV_ID = "decisiongym/Toy-v0"

print("score:", dg.evaluate(dg.make_agent("presser", ENV_ID), ENV_ID, episodes=2)["score"])
write_reference.main([ENV_ID])
draw_doc_images.main([ENV_ID])

config = load_config("mkdocs.yml")
config.plugins.on_config(config)
print(config.nav)
print(docs_hooks.on_page_markdown(Path("docs/index.md").read_text(encoding="utf-8")))
lint_imports(no_cache=True)
