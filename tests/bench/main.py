"""Runs orderq and its peers on the same servers, checks the books after each run, and compares them."""

import argparse
import json
import pathlib
import signal
import sys

import report
from released import NotInGit, released_bin
from rig import Rig
from scenarios import RUN_ONCE, SCENARIOS, TRIALS, trials_for
from shop import BIN


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__,
                                     epilog=f"Scenarios: {', '.join(SCENARIOS)}. Trials: {', '.join(TRIALS)}.")
    parser.add_argument("names", nargs="*", metavar="NAME", default=SCENARIOS,
                        help="a scenario, or one trial without what it is compared with (default: all)")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="of all but the longest trials (default: 3)")
    parser.add_argument("--scale", type=float, default=1, metavar="F", help="shrink the inputs, for a quick try")
    parser.add_argument("--json", type=pathlib.Path, metavar="FILE", help="write every run, median and verdict")
    parser.add_argument("--plot", type=pathlib.Path, metavar="FILE", help="draw the scenario hot as SVG")
    options = parser.parse_args()
    if unknown := set(options.names) - {*SCENARIOS, *TRIALS}:
        parser.error(f"unknown name {', '.join(sorted(unknown))}; --help lists the names")
    if options.runs < 1 or not options.scale > 0:
        parser.error("--runs and --scale must be above 0")
    if options.plot and "hot" not in options.names:
        parser.error("--plot needs the scenario hot")
    return options


def programs_for(trials):
    """The folder of programs for each trial that can be run."""
    programs = {}
    for trial in trials:
        try:
            programs[trial] = released_bin() if trial.endswith("/released") else BIN
        except NotInGit as reason:
            print(f"{trial} is left out: {reason}", file=sys.stderr)
    return programs


def measure(trials, rounds, scale):
    """Contestants take turns, so that a slow minute falls on all of them."""
    programs = programs_for(trials)
    runs = {trial: [] for trial in programs}
    with Rig(scale) as rig:
        for _ in range(rounds):
            for trial, bin in programs.items():
                if not (trial in RUN_ONCE and runs[trial]):
                    runs[trial].append(rig.run(TRIALS[trial], bin))
                    print(report.figures_line(trial, runs[trial][-1]), file=sys.stderr)
    return runs


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    runs = measure(trials_for(options.names), options.runs, options.scale)
    medians, verdicts = report.medians_of(runs), report.verdicts_of(runs)
    report.print_report(medians, verdicts)
    if options.scale != 1:
        print(f"\nThe inputs were scaled by {options.scale}; the targets are meant for their full size.")
    if options.json:
        results = {"scale": options.scale, "runs": runs, "medians": medians, "verdicts": verdicts}
        options.json.write_text(json.dumps(results, indent=2) + "\n")
    if options.plot:
        import plot  # matplotlib is slow to load
        plot.draw(medians, options.plot)


if __name__ == "__main__":
    main()
