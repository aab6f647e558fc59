import pytest

from decisiongym.experiments import comparison


@pytest.fixture
def without_report(monkeypatch):
    """Spares a comparison its figures and animations, which take most of a small one's time."""
    monkeypatch.setattr(comparison, "write_report", lambda summary, folder: None)
    monkeypatch.setattr("decisiongym.experiments.execution.jobs.RunJob._animation", lambda *arguments: ("", ""))
