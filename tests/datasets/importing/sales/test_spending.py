"""The amount is what the customer spent. Every rule has a case of its name, in which it gives the verdict."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Case:
    rows: list[str]  # a header and lines. Each line begins with its order's id, which the header leaves out.
    total: float | str


def imported(rows, **options):
    header, *lines = rows
    dated = [f"2024-03-14,{line}" for line in lines]
    return import_text("\n".join([f"date,order id,{header}", *dated]), **options)


def total(rows, **options):
    try:
        return imported(rows, **options).about.totals["amount_total"]
    except NeedsChoice:
        return ASKS


def orders(count, *lines):
    """These lines for each order, with its number in place of {n}."""
    return [line.format(n=n) for n in range(1, count + 1) for line in lines]


# By the name of the rule that decides each.
CASES = {
    "the header says order": Case(["item,order total", "1,a,8", "1,b,8"], total=8),
    "the header says line or item": Case(["item,line total", "1,a,8", "1,b,8"], total=16),
    "there is a quantity and a price": Case(["qty,price,total", "1,2,4,8", "1,4,2,8"], total=16),
    "amounts differ within many baskets": Case(["item,total", "1,a,8", "1,b,8", "2,a,1", "2,b,2"], total=19),
    "prices are flat": Case(["item,total", *orders(6, "{n},a,9", "{n},b,9")], total=108),
    "many baskets repeat their amount": Case(["item,amount", *orders(5, "{n},a,{n}", "{n},b,{n}")], total=15),
    "a few baskets repeat their amount": Case(["item,amount", *orders(2, "{n},a,{n}", "{n},b,{n}")], total=ASKS),
    "one basket repeats its total": Case(["item,total", "1,a,8", "1,b,8"], total=ASKS),
    "the header says percent or rate": Case(["qty,price,discount %", "1,2,20,10"], total=36),
    "a value has a percent sign": Case(["qty,price,discount", "1,2,20,10%"], total=36),
    "the header says amount": Case(["qty,price,discount amount", "1,2,20,0.5"], total=39.5),
    "a value has a currency sign": Case(["qty,price,discount", "1,2,20,$0.50"], total=39.5),
    "all are from 0 to 1": Case(["qty,price,discount", "1,2,20,0.5"], total=20),
    "as money, one would exceed its line": Case(["qty,price,discount", "1,2,4,25"], total=6),
    "all are multiples of five": Case(["qty,price,discount", *orders(10, "{n},2,90,15")], total=ASKS),
    "the discount's header says line or item": Case(["qty,price,line discount", "1,1,20,3", "1,2,10,3"], total=34),
    "discounts differ within many baskets": Case(["qty,price,order discount", "1,1,20,3", "1,2,10,4"], total=33),
    "the discount's header says order": Case(["qty,price,order discount", "1,1,20,3", "1,2,10,3"], total=37),
    "only the price's header says line": Case(["qty,lineitem price,discount", "1,1,20,3", "1,2,10,3"], total=37),
    "many baskets repeat their discount": Case(
        ["qty,price,discount", *orders(5, "{n},1,20,{n}", "{n},2,10,{n}")], total=185
    ),
    "its header names no refund": Case(["total,cancelled,refund id", "1,50,no,7.5"], total=50),
    "it holds no numbers": Case(["total,refunded", "1,50,yes", "2,30,no"], total=30),
    "its header names money": Case(["total,refund amount", "1,50,1", "2,30,0"], total=79),
    "it holds only 0 and 1": Case(["total,refunded", "1,50,1", "2,30,0"], total=30),
    "it could count returned items": Case(["total,returns", "1,50,2", "2,30,0"], total=80),
    "another column is the amount less the refund": Case(["total,refunds,kept", "1,50,20,30"], total=30),
    "another column is the amount plus the refund": Case(["before,refunds,total", "1,50,20,30"], total=30),
    "the amount is net sales": Case(["returns,net sales", "1,-20.00,30", "2,0.00,5"], total=35),
    "the refund's header says line or item": Case(["line total,line refund", "1,10,4", "1,20,4"], total=22),
    "they differ within most orders": Case(
        ["line total,refund", "1,10,4", "1,20,4", "2,10,1", "2,20,2", "3,10,0", "3,20,5"], total=74
    ),
    "each is its line's whole amount": Case(["line total,refund", "1,10,10", "1,10,10", "2,5,0"], total=5),
    "it is about a customer or a refund": Case(["total,refund status", "1,50,Failed"], total=50),
    "it holds refunded sums": Case(["total,refunded", "1,50,1", "2,30,7.50"], total=71.5),
    "its header says type": Case(["total,type", "1,50,Sale", "2,20,Refund"], total=30),
    "its header says status": Case(["total,status", "1,50,Paid", "2,20,Void"], total=50),
    "its header says only cancelled": Case(["total,is cancelled", "1,50,no", "2,20,yes"], total=50),
    "it is a refund": Case(["total,type", "1,50,Invoice", "2,20,Credit note", "3,4,Credit"], total=34),
    "it is the word refund alone": Case(["total,status", "1,50,Paid", "2,20,Refund"], total=30),
    "it says that the sale's refund is done": Case(["total,status", "1,50,Paid", "2,20,Refund issued"], total=50),
    "a clause takes it back": Case(["total,status", "1,50,Refunded (partially)", "2,20,Cancelled: no"], total=70),
    "it tells what became of a refund": Case(["total,status", "1,50,Refund - denied"], total=50),
    "a clause calls it void": Case(["total,status", "1,50,Paid", "2,20,Shipped - Returned to Seller"], total=50),
    "it is a payout": Case(["total,type", "1,50,Payment", "2,-20,User Initiated Withdrawal", "3,9,payout"], total=50),
    "it is a transfer among sales": Case(["total,type", "1,50,charge", "2,20,transfer"], total=50),
    "it is a transfer among other things": Case(["total,type", "1,50,Web", "2,-20,Transfer", "3,4,Transfer"], total=54),
    "it is a credit among invoices": Case(["type,total", "1,Invoice,50", "2,Credit,20"], total=30),
    "it is money given back": Case(["total,type", "1,50,Sale", "2,20,Partial refund"], total=30),
    "it is the date of a cancellation": Case(["total,cancelled at", "1,50,n/a", "2,20,2024-03-15"], total=50),
    "it says yes": Case(["total,storniert", "1,50,nein", "2,20,ja"], total=50),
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
    assert total(CASES[name].rows) == CASES[name].total
    assert name in deciding


REFUNDS = {
    "repeated on each line": Case(["line total,amount refunded", "1,10,6", "1,20,6", "2,5,0"], total=29),
    "repeated with the order's total": Case(
        ["item,order total,refund amount", "1,a,30,6", "1,b,30,6", "2,a,5,0"], total=29
    ),
    "on the first line, and above it": Case(
        ["lineitem quantity,lineitem price,refunded amount", "1,1,10,15", "1,2,10,"], total=15
    ),
    "of an order that is set aside": Case(["status,total,refund amount", "1,Refunded,30,30", "2,Paid,9,2"], total=7),
    "of a line that is set aside": Case(
        ["status,line total,refund amount", "1,Refunded,10,10", "1,Paid,20,10"], total=20
    ),
    "that has a negative line too": Case(["line total,refund amount", "1,40,25", "1,-25,"], total=15),
    "of a row that is a return": Case(["type,total,refund amount", "1,Sale,40,0", "2,Refund,25,25"], total=15),
    "in a row of its own": Case(["total,refund amount", "1,40,", "2,,25"], total=15),
    "beside a coupon": Case(["line total,refund amount", "1,40,10", "1,-5,10"], total=25),
    "that includes the postage": Case(["total,refund amount", "1,40,45", "2,9,0"], total=9),
    "written as negative money": Case(["total,Refunds (USD)", "1,$40.00,-$5.50", "2,$9.00,-"], total=43.5),
    "in German": Case(["Betrag,Erstattungsbetrag", '1,"40,00","5,50"'], total=34.5),
    "in French": Case(["Total,Montant remboursé", '1,"40,00","5,50"', '2,"3,00","0,00"'], total=37.5),
    "but not of tax or of items": Case(["total,tax refunded,refunded quantity", "1,40,1.5,2"], total=40),
}


@pytest.mark.parametrize("case", REFUNDS.values(), ids=REFUNDS)
@pytest.mark.slow
def test_a_refund_comes_off_once(case):
    assert total(case.rows) == case.total


def test_a_line_bears_its_own_refund():
    assert stored(imported(["line total,refund", "1,10,0", "1,20,5"]), "amount") == [10, 15]


def test_refunds_can_be_left_on():
    assert total(["total,refund amount", "1,40,5"], keep_cancelled=True) == 40


def with_statuses(texts):
    lines = [f'{order},"{text}",1' for order, text in enumerate(texts, start=1)]
    return imported(["status,total", "0,Paid,1", *lines])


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
    assert total([f"{header},total", "1,Cash,1", "2,Credit,2", "3,Bank transfer,4", "4,Debit,8"]) == 15


def test_a_payout_is_listed_even_when_cancelled_orders_are_kept():
    dataset = imported(["type,total", "1,Sale,9", "2,Payout,-5"], keep_cancelled=True)
    assert list(overview.rejected_rows(dataset)["reason"]) == ['not a sale: type is "Payout"']


@pytest.mark.parametrize(
    "rows",
    [
        ["payment type,total", "1,Invoice,50", "2,Credit,20", "3,Invoice,5"],
        ["type,total", "1,Invoice,50", "2,Credit,20", "3,Cash,5"],
    ],
    ids=["under a header about payment", "beside cash"],
)
def test_credit_as_a_way_to_pay_is_a_sale_even_beside_invoice(rows):
    assert total(rows) == 75
