"""The model of a sale: what one clerk would decide, taking the queue an intent at a time."""

import collections


def units_of(wish):
    """By goods, for an intent of either form."""
    units = collections.Counter()
    for item in wish.get("items", [wish]):
        units[item["goods_id"]] += item.get("quantity", 1)
    return units


class Clerk:
    """Takes the columns of goods and of groups, by id. A supply is ("goods", id) or ("group", id)."""

    def __init__(self, goods, groups):
        self.goods, self.groups = goods, groups
        self.left, self.limits, self.held = {}, {}, collections.Counter()
        for kind, rows, count in (("goods", goods, "stock"), ("group", groups, "offered")):
            for id, row in rows.items():
                self.left[kind, id] = row.get(count, float("inf"))
                self.limits[kind, id] = row.get("per_user_limit", float("inf"))

    def stock_up(self, shop):
        for id, columns in self.groups.items():
            shop.add_group(id, **columns)
        for id, columns in self.goods.items():
            shop.add_goods(id, **columns)

    def claims(self, wish):
        claims = collections.Counter()
        for id, units in units_of(wish).items():
            claims["goods", id] += units
            claims.update({("group", group): units for group in self.goods[id].get("groups", [])})
        return claims

    def objections(self, wish):
        """Every refusal that holds, in the order of precedence."""
        if not units_of(wish).keys() <= self.goods.keys():
            return ["unknown_goods"]
        claims, buyer = self.claims(wish), str(wish["user_id"])
        holds = {"sold_out": any(units > self.left[supply] for supply, units in claims.items()),
                 "limit_reached": any(self.held[buyer, supply] + units > self.limits[supply]
                                      for supply, units in claims.items())}
        return [status for status in holds if holds[status]]

    def take(self, wish):
        for supply, units in self.claims(wish).items():
            self.left[supply] -= units
            self.held[str(wish["user_id"]), supply] += units

    def decide(self, wish):
        """Returns the statuses that are right. A lane may see the limit before older batches take the last units."""
        objections = self.objections(wish)
        if not objections:
            self.take(wish)
        return objections or ["accepted"]
