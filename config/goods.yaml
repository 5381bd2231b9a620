# Goods for `orderq-admin goods apply`. A key that is left out stays as it is; null clears an optional one.
# `offered` counts the units offered in all, so applying the file again in mid-sale never puts sold units back.

- id: phone
  name: Phone X
  price: 199.00
  offered: 100
  per_user_limit: 1 # units in one buyer's pending and paid orders
  pay_within: 15m   # after which an unpaid order expires, and its units go back on sale

- {id: case, name: Phone X case, price: 9.90, offered: 5000}

# One entry is one offer. A later sale of the same product is a new id with the same sku.
- id: headphones-2030-03
  sku: HP-200
  name: Headphones
  price: 59.00
  offered: 500
  on_sale: true # false withdraws it, whatever the time
  starts_at: 2030-03-01 10:00 +08:00
  ends_at: 2030-03-01 12:00 +08:00

# A group gives several goods one capacity, one limit for each buyer, or both.
- {group: hall, offered: 5000, per_user_limit: 6}
- {id: adult, name: Adult, price: 80.00, currency: EUR, offered: 5000, groups: [hall]}
- {id: child, name: Child, price: 40.00, currency: EUR, offered: 1000, groups: [hall]}
