"""python -m studies.chapter4 [--redraw] [NAME ...]"""

import argparse
import time

import pandas as pd

from studies.chapter4 import comparison, exponents, functions, generator, stopping
from studies.chapter4.common import RESULTS

FIGURES = {  # in order, as `crossings` reads the table of `exponents`
    "gaps": (generator.gaps, generator.draw_gaps),
    "histogram": (generator.histogram, generator.draw_histogram),
    "curves": (functions.curves, functions.draw_curves),
    "inside": (functions.inside, functions.draw_inside),
    "forced_stop": (stopping.forced_stop, stopping.draw_forced_stop),
    "one_run": (stopping.one_run, stopping.draw_one_run),
    "stable_phase": (stopping.stable_phase, stopping.draw_stable_phase),
    "exponents": (exponents.sweeps, exponents.draw_sweeps),
    "crossings": (exponents.crossings, exponents.draw_crossings),
    "switches": (comparison.switches, comparison.draw_by_difficulty),
    "fixed": (comparison.on_fixed_difficulty, comparison.draw_by_difficulty),
    "random": (comparison.on_random_problems, comparison.draw_by_arms),
    "many_arms": (comparison.many_arms, comparison.draw_by_arms),
    "noise": (comparison.noise, comparison.draw_by_difficulty),
}

parser = argparse.ArgumentParser(usage=__doc__, epilog=f"Names: {', '.join(FIGURES)}")
parser.add_argument("names", nargs="*", metavar="NAME")
parser.add_argument("--redraw", action="store_true", help="draw the stored tables")
options = parser.parse_args()
if unknown := set(options.names) - set(FIGURES):
    parser.error(f"choose from {', '.join(FIGURES)}, not {', '.join(sorted(unknown))}")

RESULTS.mkdir(exist_ok=True)
for name in options.names or FIGURES:
    (measure, draw), table, start = FIGURES[name], RESULTS / f"{name}.csv", time.monotonic()
    if not options.redraw:
        measure().to_csv(table, index=False, float_format="%.6g")
    chart = draw(pd.read_csv(table)).configure_view(stroke=None)
    chart = chart.configure_axis(gridColor="#edf0f2", labelOverlap="greedy", labelSeparation=8)
    chart.configure_legend(symbolOpacity=1).save(table.with_suffix(".png"), scale_factor=1.3)
    print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)
