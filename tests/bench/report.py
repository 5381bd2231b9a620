"""Turns the figures of the runs into medians and verdicts, and prints them."""

import operator
import statistics

from scenarios import CEILINGS, TARGETS, Target

RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def medians_of(runs):
    return {trial: {figure: statistics.median(run[figure] for run in its_runs) for figure in its_runs[0]}
            for trial, its_runs in runs.items()}


def verdict(target, value, baseline_value=None):
    result = value if baseline_value is None else value / baseline_value
    met = RELATIONS[target.relation](result, target.bound) if target.relation else None
    return {**vars(target), "value": value, "baseline_value": baseline_value, "result": result, "met": met}


def verdicts_of(runs):
    """On every target whose trials were run."""
    medians = medians_of(runs)
    verdicts = []
    for target in TARGETS:
        trials = [trial for trial in (target.trial, target.baseline) if trial]
        if all(trial in medians for trial in trials):
            verdicts.append(verdict(target, *(medians[trial][target.figure] for trial in trials)))
    for figure, ceiling in CEILINGS.items():
        seen = [(run[figure], trial) for trial in runs if trial.endswith("/orderq") for run in runs[trial]
                if figure in run]
        if seen:
            worst, trial = max(seen)
            verdicts.append(verdict(Target(f"worst run ({trial})", trial, figure, "<", ceiling), worst))
    return verdicts


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def figures_line(trial, figures):
    return f"{trial:28}" + "  ".join(f"{name} {number(value)}" for name, value in figures.items())


def verdict_cells(row):
    compared = ["", "", ""]
    if row["baseline"]:
        compared = [row["baseline"], number(row["baseline_value"]), f"{row['result']:.2f}x"]
    target = f"{row['relation']} {row['bound']}{'x' if row['baseline'] else ''}" if row["relation"] else ""
    outcome = {True: "met", False: "MISSED", None: ""}[row["met"]]
    return [row["scenario"], row["figure"], number(row["value"]), *compared, target, outcome]


def print_report(medians, verdicts):
    print("\nMedians (a rate is per second)")
    for trial, figures in medians.items():
        print(figures_line(trial, figures))
    rows = [["Scenario", "Figure", "orderq", "Against", "Its figure", "Ratio", "Target", ""],
            *map(verdict_cells, verdicts)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print()
    for row in rows:
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<><>><<", widths)).rstrip())
