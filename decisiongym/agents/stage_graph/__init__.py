"""Agents for stage graphs: references, a minimal Transformer, and pretrained language models."""
