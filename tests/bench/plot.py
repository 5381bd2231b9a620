"""The bar chart of drain rates."""

import matplotlib
from matplotlib.figure import Figure

LABELS = {
    "hot/orderq": "orderq",
    "hot/copy": "Bare COPY, no queue",
    "hot/batched": "Hand-batched Node, 2 loops",
    "hot/batched-4-loops": "Hand-batched Node, 4 loops",
    "hot/pgbench": "pgbench, one call per order",
    "hot/bullmq": "BullMQ, one call per job",
}


def draw(medians, path):
    trials = sorted(LABELS, key=lambda trial: medians[trial]["rate"])
    rates = [medians[trial]["rate"] for trial in trials]
    # Text stays text, and equal figures give an equal file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "orderq"})
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([LABELS[trial] for trial in trials], rates, height=0.65,
                     color=["#1f6feb" if trial == "hot/orderq" else "#afb8c1" for trial in trials])
    axes.bar_label(bars, [f"{rate:,.0f}" for rate in rates], padding=4)
    axes.set_title("Orders per second on one hot item, every commit synced", loc="left")
    axes.set(xticks=[], xlim=(0, max(rates) * 1.14))
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
