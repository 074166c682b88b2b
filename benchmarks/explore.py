"""Time `explore` and `chapter all` as whole processes, and print a Markdown table.

python benchmarks/explore.py [--rows N]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from check_and_predict import write_rows
from measuring import FOLDWISE, TITANIC, measured


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print("| Command | Time | Peak memory |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        large = write_rows(folder / "large.csv", rows, seed=0)
        commands = {
            "`chapter all`, in a new workspace": ["chapter", "all"],
            "`explore`, Titanic": ["explore", TITANIC],
            f"`explore`, {rows:,} rows of 20 mixed columns": ["explore", large],
        }
        for title, arguments in commands.items():
            _, seconds, megabytes = measured([*FOLDWISE, *arguments, "--json"], folder)
            print(f"| {title} | {seconds:.1f} s | {megabytes:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
