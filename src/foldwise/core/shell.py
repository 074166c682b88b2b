"""Commands and options for messages, quoted so that a shell runs them as they are printed."""

import shlex


def command(*words: object) -> str:
    """Join words into a shell line. A value that starts with a dash is tied to its option.

    >>> command("--where", "`region` != 0")
    "--where '`region` != 0'"
    >>> command("foldwise", "run", "my sales.csv", "--drop", "-x")
    "foldwise run 'my sales.csv' --drop=-x"
    """
    joined: list[str] = []
    for word in map(str, words):
        follows_option = bool(joined) and joined[-1].startswith("--") and "=" not in joined[-1]
        if follows_option and word.startswith("-") and not word.startswith("--"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return shlex.join(joined)
