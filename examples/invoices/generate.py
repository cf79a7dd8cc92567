"""Write made-up invoices: train.jsonl with totals only, and test.jsonl in other layouts."""

import random
import sys
from itertools import product
from pathlib import Path

import srsly

GOODS = ["Paper", "Toner", "Desk lamp", "Cable", "Oak shelf", "Delivery", "Repair", "USB hub"]
HEADS = [
    "Invoice {number}\nDate: {day} May 2026",
    "Bill no. {number} , due in {day} days",
    "Customer {number}\nLast payment: {paid}",
    "Order {number}\nCredit limit {paid}",
]
LINES = [
    "{good} {count} x {price} = {amount}",
    "{count} {good} at {price} each : {amount}",
    "{good} | {count} | {price} | {amount}",
    "{good} .... {amount}",
    "{amount} for {count} {good}",
    "{good} , quantity {count} , {amount}",
]
FEET = ["Total {total}", "Amount due: {total}\nThank you", "Please pay {total} within {day} days"]
MONEY = ["{}", "$ {}", "{} EUR"]


def invoice(layout, rng):
    head, line, foot, money = layout
    fields = {"number": rng.randint(100, 9999), "day": rng.randint(1, 28)}
    text = head.format(paid=money.format(f"{rng.uniform(20, 500):.2f}"), **fields) + "\n"
    spans, total = [], 0
    for good in rng.sample(GOODS, rng.randint(2, 5)):
        count, cents = rng.randint(2, 9), rng.randint(150, 6000)
        amount, total = f"{count * cents / 100:.2f}", total + count * cents
        price = money.format(f"{cents / 100:.2f}")
        row = line.format(good=good, count=count, price=price, amount=money.format("@"))
        start = len(text) + row.index("@")
        spans.append({"start": start, "end": start + len(amount)})
        text += row.replace("@", amount) + "\n"
    text += foot.format(total=money.format(f"{total / 100:.2f}"), **fields)
    return text, spans, total / 100


def main(folder):
    rng, layouts = random.Random(0), list(product(HEADS, LINES, FEET, MONEY))
    rng.shuffle(layouts)
    train = (invoice(rng.choice(layouts[:40]), rng) for _ in range(1000))
    test = (invoice(layout, rng) for layout in layouts[40:])
    folder.mkdir(parents=True, exist_ok=True)
    lines = ({"text": text, "feedback": {"total": total}} for text, _, total in train)
    srsly.write_jsonl(folder / "train.jsonl", lines)
    srsly.write_jsonl(folder / "test.jsonl", ({"text": t, "spans": spans} for t, spans, _ in test))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
