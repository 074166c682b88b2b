import pytest

from foldwise.core.credentials import redacted


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at http://ann:pw@localhost:5000/api now", "at http://***@localhost:5000/api now"),
        ("postgresql://ann:p@ss@localhost/db", "postgresql://***@localhost/db"),
        ("http://localhost/x?a=1&api_key=abc&b=2", "http://localhost/x?a=1&api_key=***&b=2"),
        ("models:/churn@champion", "models:/churn@champion"),
        ("file:///home/a@b/c.csv", "file:///home/a@b/c.csv"),
    ],
)
def test_addresses(text, shown):
    assert redacted(text) == shown


def test_secrets_of_the_environment_are_hidden_wherever_they_appear(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "tok-123456")
    monkeypatch.setenv("SOME_URL", "http://ann:pass%20word@localhost")
    monkeypatch.setenv("KEYBOARD", "japanese")
    monkeypatch.setenv("USE_TOKEN", "true")
    assert redacted("tok-123456, pass word, japanese, true") == "***, ***, japanese, true"
