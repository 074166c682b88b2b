from foldwise.cli.text import wrapped


def test_an_option_stays_on_one_line_with_its_value_at_any_width(monkeypatch):
    options = ["--cost-fp 1", "--where 'age >= 18 and town == Rome'"]
    text = f"Some words come first, then {options[0]} and {options[1]}, and then some more."
    for width in range(20, 90):
        monkeypatch.setenv("COLUMNS", str(width))
        lines = wrapped(text).splitlines()
        assert len(lines) > 1
        assert all(any(option in line for line in lines) for option in options)
