"""Ways to see that something has happened, or that it does not."""

import time

from servers import eventually


def throughout(seconds, probe, what):
    """Fails as soon as probe() is false. For what must not happen, and for faults whose length is the point."""
    until = time.monotonic() + seconds

    def has_held():
        assert probe(), f"no longer true: {what}"
        return time.monotonic() > until

    eventually(has_held, seconds + 60, interval=0.05)


def await_log(daemon, text):
    eventually(lambda: text in daemon.log(), what=f"{daemon.log_path.name} says: {text}")


def await_exit(daemon):
    eventually(lambda: not daemon.is_running(), what=f"{daemon.log_path.name} ends")
    return daemon.process.returncode


def backends(shop, wait_event):
    """The pids of those in the shop's database that wait for this."""
    return [pid for pid, in shop.sql("""SELECT pid FROM pg_stat_activity
                                        WHERE datname = current_database() AND wait_event = %s""", wait_event)]


def ids(intents):
    return {each["id"] for each in intents}
