"""The amount is what the customer spent. Every rule has a case of its name, in which it gives the verdict."""

import pytest

from kmexp.datasets import overview
from kmexp.datasets.importing import rules
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.datasets.importing.sales import amounts, refunds, statuses
from tests.helpers import import_text, stored

TABLES = [
    *(amounts.AMOUNT_PER, amounts.DISCOUNT_AS, amounts.DISCOUNT_PER),
    *(refunds.HOLDS_REFUNDS, refunds.ARE_ALREADY_OFF, refunds.ARE_OF_LINES),
    *(statuses.COLUMN_RULES, *statuses.CELL_RULES.values()),
]
ASKS = "asks"


def imported(rows, **options):
    header, *lines = rows.strip("|").split("|")
    return import_text(f"date,order id,{header}\n" + "".join(f"2024-03-14,{line}\n" for line in lines), **options)


def total(rows, **options):
    try:
        return imported(rows, **options).about.totals["amount_total"]
    except NeedsChoice:
        return ASKS


def orders(lines, count):
    return "".join(lines.format(n=n) for n in range(1, count + 1))


# Each rule's name → a file, after its date and order id, and its total.
CASES = {
    "the header says order": ("item,order total|1,a,8|1,b,8", 8),
    "the header says line or item": ("item,line total|1,a,8|1,b,8", 16),
    "there is a quantity and a price": ("qty,price,total|1,2,4,8|1,4,2,8", 16),
    "amounts differ within many baskets": ("item,total|1,a,8|1,b,8|2,a,1|2,b,2", 19),
    "prices are flat": ("item,total|" + orders("{n},a,9|{n},b,9|", 6), 108),
    "many baskets repeat their amount": ("item,amount|" + orders("{n},a,{n}|{n},b,{n}|", 5), 15),
    "a few baskets repeat their amount": ("item,amount|" + orders("{n},a,{n}|{n},b,{n}|", 2), ASKS),
    "one basket repeats its total": ("item,total|1,a,8|1,b,8", ASKS),
    "the header says percent or rate": ("qty,price,discount %|1,2,20,10", 36),
    "a value has a percent sign": ("qty,price,discount|1,2,20,10%", 36),
    "the header says amount": ("qty,price,discount amount|1,2,20,0.5", 39.5),
    "a value has a currency sign": ("qty,price,discount|1,2,20,$0.50", 39.5),
    "all are from 0 to 1": ("qty,price,discount|1,2,20,0.5", 20),
    "as money, one would exceed its line": ("qty,price,discount|1,2,4,25", 6),
    "all are multiples of five": ("qty,price,discount|" + orders("{n},2,90,15|", 10), ASKS),
    "the discount's header says line or item": ("qty,price,line discount|1,1,20,3|1,2,10,3", 34),
    "discounts differ within many baskets": ("qty,price,order discount|1,1,20,3|1,2,10,4", 33),
    "the discount's header says order": ("qty,price,order discount|1,1,20,3|1,2,10,3", 37),
    "only the price's header says line": ("qty,lineitem price,discount|1,1,20,3|1,2,10,3", 37),
    "many baskets repeat their discount": ("qty,price,discount|" + orders("{n},1,20,{n}|{n},2,10,{n}|", 5), 185),
    "its header names no refund": ("total,cancelled,refund id|1,50,no,7.5", 50),
    "it holds no numbers": ("total,refunded|1,50,yes|2,30,no", 30),
    "its header names money": ("total,refund amount|1,50,1|2,30,0", 79),
    "it holds only 0 and 1": ("total,refunded|1,50,1|2,30,0", 30),
    "it could count returned items": ("total,returns|1,50,2|2,30,0", 80),
    "another column is the amount less the refund": ("total,refunds,kept|1,50,20,30", 30),
    "another column is the amount plus the refund": ("before,refunds,total|1,50,20,30", 30),
    "the amount is net sales": ("returns,net sales|1,-20.00,30|2,0.00,5", 35),
    "the refund's header says line or item": ("line total,line refund|1,10,4|1,20,4", 22),
    "they differ within most orders": ("line total,refund|1,10,4|1,20,4|2,10,1|2,20,2|3,10,0|3,20,5", 74),
    "each is its line's whole amount": ("line total,refund|1,10,10|1,10,10|2,5,0", 5),
    "it is about a customer or a refund": ("total,refund status|1,50,Failed", 50),
    "it holds refunded sums": ("total,refunded|1,50,1|2,30,7.50", 71.5),
    "its header says type": ("total,type|1,50,Sale|2,20,Refund", 30),
    "its header says status": ("total,status|1,50,Paid|2,20,Void", 50),
    "its header says only cancelled": ("total,is cancelled|1,50,no|2,20,yes", 50),
    "it is a refund": ("total,type|1,50,Invoice|2,20,Credit note|3,4,Credit", 34),
    "it is the word refund alone": ("total,status|1,50,Paid|2,20,Refund", 30),
    "it says that the sale's refund is done": ("total,status|1,50,Paid|2,20,Refund issued", 50),
    "a clause takes it back": ("total,status|1,50,Refunded (partially)|2,20,Cancelled: no", 70),
    "it tells what became of a refund": ("total,status|1,50,Refund - denied", 50),
    "a clause calls it void": ("total,status|1,50,Paid|2,20,Shipped - Returned to Seller", 50),
    "it is a payout": ("total,type|1,50,Payment|2,-20,User Initiated Withdrawal|3,9,payout", 50),
    "it is a transfer among sales": ("total,type|1,50,charge|2,20,transfer", 50),
    "it is a transfer among other things": ("total,type|1,50,Web|2,-20,Transfer|3,4,Transfer", 54),
    "it is money given back": ("total,type|1,50,Sale|2,20,Partial refund", 30),
    "it is the date of a cancellation": ("total,cancelled at|1,50,n/a|2,20,2024-03-15", 50),
    "it says yes": ("total,storniert|1,50,nein|2,20,ja", 50),
}


def test_every_rule_has_a_case():
    assert {rule.name for table in TABLES for rule in table} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_a_rule_decides_its_case(name, monkeypatch):
    deciding = []

    def first_verdict(table, case, otherwise):
        deciding.extend([rule.name for rule in table if rule.sees(case)][:1])
        return rules.first_verdict(table, case, otherwise)

    for module in (amounts, refunds, statuses):
        monkeypatch.setattr(module, "first_verdict", first_verdict)
    rows, expected = CASES[name]
    assert total(rows) == expected
    assert name in deciding


REFUNDS = {
    "repeated on each line": ("line total,amount refunded|1,10,6|1,20,6|2,5,0", 29),
    "repeated with the order's total": ("item,order total,refund amount|1,a,30,6|1,b,30,6|2,a,5,0", 29),
    "on the first line, and above it": ("lineitem quantity,lineitem price,refunded amount|1,1,10,15|1,2,10,", 15),
    "of an order that is set aside": ("status,total,refund amount|1,Refunded,30,30|2,Paid,9,2", 7),
    "of a line that is set aside": ("status,line total,refund amount|1,Refunded,10,10|1,Paid,20,10", 20),
    "that has a negative line too": ("line total,refund amount|1,40,25|1,-25,", 15),
    "of a row that is a return": ("type,total,refund amount|1,Sale,40,0|2,Refund,25,25", 15),
    "in a row of its own": ("total,refund amount|1,40,|2,,25", 15),
    "beside a coupon": ("line total,refund amount|1,40,10|1,-5,10", 25),
    "that includes the postage": ("total,refund amount|1,40,45|2,9,0", 9),
    "written as negative money": ("total,Refunds (USD)|1,$40.00,-$5.50|2,$9.00,-", 43.5),
    "in German": ('Betrag,Erstattungsbetrag|1,"40,00","5,50"', 34.5),
    "in French": ('Total,Montant remboursé|1,"40,00","5,50"|2,"3,00","0,00"', 37.5),
    "but not of tax or of items": ("total,tax refunded,refunded quantity|1,40,1.5,2", 40),
}


@pytest.mark.parametrize(("rows", "expected"), REFUNDS.values(), ids=REFUNDS)
def test_a_refund_comes_off_once(rows, expected):
    assert total(rows) == expected


def test_a_line_bears_its_own_refund():
    assert stored(imported("line total,refund|1,10,0|1,20,5"), "amount") == [10, 15]


def test_refunds_can_be_left_on():
    assert total("total,refund amount|1,40,5", keep_cancelled=True) == 40


def with_statuses(texts):
    return imported("status,total|0,Paid,1|" + "".join(f'{n},"{text}",1|' for n, text in enumerate(texts, 1)))


def test_a_status_that_only_mentions_a_void_word_is_a_sale():
    texts = ["Refund denied", "nicht storniert", "not cancelled", "partially_refunded", "Never refunded", "uncancelled"]
    texts += ["Cancellation rejected", "Cancel requested", "Return declined", "non annulé", "no cancelado", "未取消"]
    texts += ["не отменен", "Chargeback reversed", "No refund", "Refund failed", "Store credit", "Erstattung abgelehnt"]
    assert stored(with_statuses(texts), "k0", "amount") == [(text, 1) for text in ["Paid", *texts]]


def test_a_void_status_is_known_among_words_that_add_nothing():
    texts = [
        "wc-cancelled",
        "Payment failed",
        "CANCELED_BY_BUYER",
        "Cancelled (not paid)",
        "Fully refunded",
        "订单已取消",
    ]
    texts += ["Bestellung storniert", "Commande annulée", "Cancelled - refund pending", "İptal edildi", "Заказ отменён"]
    texts += ["Cancelled (requested by customer)"]
    assert stored(with_statuses(texts), "k0") == ["Paid"]


@pytest.mark.parametrize("header", ["type", "payment type"])
def test_ways_to_pay_are_sales(header):
    assert total(f"{header},total|1,Cash,1|2,Credit,2|3,Bank transfer,4|4,Debit,8") == 15


def test_a_payout_is_listed_even_when_cancelled_orders_are_kept():
    dataset = imported("type,total|1,Sale,9|2,Payout,-5", keep_cancelled=True)
    assert list(overview.rejected_rows(dataset)["reason"]) == ['not a sale: type is "Payout"']
