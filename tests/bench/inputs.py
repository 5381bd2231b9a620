"""Seeded intents, and files of them that are made once and kept."""

import dataclasses
import itertools
import json
import pathlib
import random
import uuid

from servers import ROOT

CACHE = ROOT / "build-bench/inputs"
HOT_GOODS = "phone"
REGULAR = "regular"
BACKLOG_KEY = "backlog"
FIRST_STAMP_MS = 1_767_225_600_000


def encode(intent):
    return json.dumps(intent, separators=(",", ":")).encode()


def redis_command(*words):
    """The bytes of a command on the wire."""
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)


def random_intents(seed, goods_ids=(HOT_GOODS,)):
    """Endless. Random keys land all over the indexes, as real ones do."""
    generator = random.Random(seed)
    while True:
        yield {"id": str(uuid.UUID(int=generator.getrandbits(128), version=4)),
               "user_id": str(generator.randrange(10**14, 10**15)), "goods_id": generator.choice(goods_ids),
               "quantity": 1}


@dataclasses.dataclass(frozen=True)
class Workload:
    count: int
    goods: int = 1
    meta: bool = False
    repeat_every: int = 0  # every nth entry is a copy of any earlier one
    stamped: bool = True
    buyer: str = ""  # who sends them all
    items: int = 0  # each is a basket of so many different goods
    regular_every: int = 0  # every nth is from the buyer REGULAR
    note_bytes: int = 0  # of random text in each meta

    @property
    def goods_ids(self):
        return [HOT_GOODS, *(f"goods-{number}" for number in range(1, self.goods))]

    @property
    def distinct(self):
        return self.count - (self.count // self.repeat_every if self.repeat_every else 0)

    def intents(self):
        fresh = random_intents("workload", self.goods_ids)
        generator = random.Random("repeats")
        earlier = []
        for place in range(1, self.count + 1):
            if self.repeat_every and place % self.repeat_every == 0:
                yield generator.choice(earlier)
                continue
            intent = next(fresh)
            if self.buyer:
                intent["user_id"] = self.buyer
            if self.regular_every and place % self.regular_every == 0:
                intent["user_id"] = REGULAR
            if self.note_bytes:
                intent["meta"] = {"note": generator.randbytes(self.note_bytes // 2).hex()}
            if self.items:
                del intent["goods_id"], intent["quantity"]
                intent["items"] = [{"goods_id": id, "quantity": 1}
                                   for id in generator.sample(self.goods_ids, self.items)]
            if self.meta:
                intent["meta"] = {"coupon": "SPRING", "channel": "app", "address_id": generator.randrange(10**9)}
            if self.stamped:
                intent = {"queued_at": FIRST_STAMP_MS + place // 100, **intent}  # where the producer puts it
            if self.repeat_every:
                earlier.append(intent)
            yield intent

    def json_lines_file(self):
        return self._cached("jsonl", (encode(intent) + b"\n" for intent in self.intents()))

    def backlog_file(self):
        """For `redis-cli --pipe`: fills BACKLOG_KEY."""
        entries = map(encode, self.intents())
        chunks = iter(lambda: list(itertools.islice(entries, 1000)), [])
        return self._cached("resp", (redis_command(b"LPUSH", BACKLOG_KEY.encode(), *chunk) for chunk in chunks))

    def _cached(self, suffix, pieces):
        path = CACHE / f"{'-'.join(map(str, dataclasses.astuple(self)))}.{suffix}"
        if not path.exists() or path.stat().st_mtime < pathlib.Path(__file__).stat().st_mtime:
            CACHE.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            with open(unfinished, "wb") as file:
                file.writelines(pieces)
            unfinished.rename(path)
        return path
