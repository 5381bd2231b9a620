"""Trials of `orderq-producer push` and of Redis's own tools."""

import os
import re
import subprocess

from inputs import Workload, encode
from meters import metered, percentiles, seconds_taken
from shop import BIN

PRODUCER = str(BIN / "orderq-producer")


def check_queued(shop, count):
    queued = shop.redis.llen("orderq")
    assert queued == count, f"{queued} of {count} are queued"


def open_gate(shop):
    shop.add_hot_goods()
    shop.front_with_gate().stop()


def orderq_file(shop, count):
    workload = Workload(shop.scaled(count), stamped=False)
    path = workload.json_lines_file()
    open_gate(shop)
    with metered(shop) as figures:
        done = subprocess.run([PRODUCER, "push", path], env=shop.environment(), stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    check_queued(shop, workload.count)
    return {"rate": workload.count / figures["seconds"], **figures}


def redis_benchmark(shop, count, clients, pipeline=1000):
    """Pushes an entry like those that the producer queues."""
    count = shop.scaled(count / pipeline) * pipeline
    entry = encode(next(Workload(1).intents())).decode()
    with metered(shop) as figures:
        output = subprocess.check_output(shop.redis_tool("redis-benchmark", "--csv", "-n", count, "-c", clients,
                                                         "-P", pipeline, "LPUSH", "orderq", entry), text=True)
    check_queued(shop, count)
    return {"rate": float(re.search(r'}","([\d.]+)"', output)[1]), **figures}


def one_process_each(shop, count, command_for):
    """Uses posix_spawn, since the cost of subprocess would hide part of the difference."""
    environment = shop.environment()
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]

    def run(command):
        _, status = os.waitpid(os.posix_spawnp(command[0], command, environment, file_actions=silence), 0)
        assert status == 0, command

    commands = [command_for(intent) for intent in Workload(shop.scaled(count)).intents()]
    durations = [seconds_taken(lambda: run(command)) for command in commands]
    check_queued(shop, len(commands))
    return percentiles(durations)


def orderq_one(shop, count):
    open_gate(shop)
    return one_process_each(shop, count, lambda intent: [PRODUCER, "push", "--id", intent["id"], "--user",
                                                         intent["user_id"], "--goods", intent["goods_id"]])


def redis_cli(shop, count):
    return one_process_each(shop, count, lambda intent: shop.redis_tool("redis-cli", "LPUSH", "orderq",
                                                                        encode(intent).decode()))
