"""Readings of time, CPU and memory."""

import contextlib
import pathlib
import re
import time

import psutil


def cpu_seconds(pid):
    """Of a process and its children, living or not."""
    parent = psutil.Process(pid)
    total = 0
    for process in [parent, *parent.children()]:
        with contextlib.suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


@contextlib.contextmanager
def metered(shop, programs=()):
    """Yields a dict that afterwards holds the seconds that the block took, and who used how much CPU in them."""
    groups = {"program_cpu_s": programs, "redis_cpu_s": [shop.redis_server], "postgres_cpu_s": [shop.postgres]}

    def read_cpu():
        return {name: sum(cpu_seconds(each.process.pid) for each in group) for name, group in groups.items() if group}

    figures = {}
    cpu_before, harness_before, start = read_cpu(), time.process_time(), time.perf_counter()
    yield figures
    seconds, harness = time.perf_counter() - start, time.process_time() - harness_before
    figures.update(seconds=seconds, **{name: used - cpu_before[name] for name, used in read_cpu().items()},
                   harness_cpu_s=harness)


def seconds_taken(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def percentiles(durations):
    ordered = sorted(durations)
    return {"median_ms": ordered[len(ordered) // 2] * 1000, "p99_ms": ordered[len(ordered) * 99 // 100] * 1000}


def peak_memory_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def longest_script_ms(client):
    """By the wall clock, so it includes any time that Redis waited for a core. 0 if none reached the slow log."""
    entries = client.execute_command("SLOWLOG", "GET", -1)
    return max((microseconds for _, _, microseconds, command, *_ in entries
                if command[0].upper().startswith(("EVAL", "FCALL"))), default=0) / 1000
