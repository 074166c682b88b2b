"""CPU seconds and size of a default run's report, beside matplotlib drawing the same figures.

python benchmarks/report.py [DATA TARGET]

It needs matplotlib, which draws each figure once, at one width, with its text kept as text.
"""

import argparse
import io
import time
from unittest.mock import patch

import numpy as np
from measuring import TITANIC

from foldwise import Problem
from foldwise.process import run_process
from foldwise.report import Band, Bars, Columns, HeatMap, Line, Points, Reference, render
from foldwise.report.modelling import render_report
from foldwise.result import Promotion


def by_matplotlib(figure):
    import matplotlib.figure

    canvas = matplotlib.figure.Figure((4.4, 2.7), layout="constrained")
    axes = canvas.subplots()
    if isinstance(figure, Bars):
        axes.barh(figure.names, np.array(figure.values, dtype=float))
    elif isinstance(figure, HeatMap):
        axes.pcolormesh(figure.values)
    else:
        axes.set(xlabel=figure.x_label, ylabel=figure.y_label)
        axes.set_xscale("log" if figure.log_x else "linear")
        for mark in figure.marks:
            match mark:
                case Line() | Points():
                    axes.plot(mark.x, mark.y, "-" if isinstance(mark, Line) else ".")
                case Band():
                    axes.fill_between(mark.x, mark.y, mark.y_end)
                case Columns():
                    axes.bar(mark.x, mark.y)
                case Reference(x=float() | int()):
                    axes.axvline(mark.x)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        canvas.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


def timed(title, work):
    start = time.process_time()
    size = len(work().encode())
    print(f"| {title} | {time.process_time() - start:.2f} | {size / 1e3:,.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default=TITANIC)
    parser.add_argument("target", nargs="?", default="Survived")
    run = run_process(Problem(**vars(parser.parse_args())))
    print("| What | CPU s | kB |\n|---|---|---|")
    with patch.object(render, "draw", wraps=render.draw) as draw:
        arguments = (run, Promotion(True, "", 1), "", "", 0, 0.0)
        timed("the whole report, with its analyses", lambda: render_report(*arguments))
    calls = [call.args for call in draw.call_args_list]
    timed(f"its {len(calls)} figures", lambda: "".join(render.draw(*args).body for args in calls))
    timed(
        "the same by matplotlib, with its import",
        lambda: "".join(by_matplotlib(figure) for figure, _ in calls),
    )


if __name__ == "__main__":
    main()
