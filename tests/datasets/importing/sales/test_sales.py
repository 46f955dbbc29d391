"""The right columns, and real sales only."""

import csv
import io
import json
import random
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from kmexp.datasets import overview
from kmexp.datasets.importing.options import NeedsChoice
from tests.helpers import SHARED, import_text


@dataclass(frozen=True)
class Words:
    header: str  # for the customer, basket, date, item, quantity, price, amount and status
    cancelled: str


LANGUAGES = {
    "English": Words("Customer ID,Order No,Order Date,Product,Qty,Unit Price,Line Total,Status", cancelled="Cancelled"),
    "English in snake case": Words(
        "buyer_email,invoice_number,created_at,sku,units,price,net_sales,order_state", cancelled="voided"
    ),
    "German": Words(
        "KundenNr,Rechnungsnummer,Rechnungsdatum,Artikel,Menge,Einzelpreis,Nettobetrag,Status", cancelled="storniert"
    ),
    "French": Words(
        "Code client,N° de facture,Date de vente,Désignation,Qté,Prix unitaire HT,Montant HT,Statut",
        cancelled="Annulée",
    ),
    "Spanish": Words(
        "ID Cliente,Nº Pedido,Fecha del pedido,Artículo,Cantidad,Precio,Importe,Estado", cancelled="Cancelado"
    ),
    "Portuguese": Words(
        "Código do cliente,Número do pedido,Data da venda,Produto,Qtde,Valor unitário,Valor total,Situação",
        cancelled="Cancelada",
    ),
    "Italian": Words(
        "Codice cliente,Numero ordine,Data ordine,Prodotto,Quantità,Prezzo,Importo,Stato", cancelled="Annullato"
    ),
    "Dutch": Words("Klantnummer,Ordernummer,Orderdatum,Artikel,Aantal,Prijs,Bedrag,Status", cancelled="Geannuleerd"),
    "Polish": Words("Klient,Nr zamówienia,Data sprzedaży,Towar,Ilość,Cena,Wartość,Status", cancelled="Anulowane"),
    "Russian": Words("Код клиента,Номер заказа,Дата заказа,Товар,Кол-во,Цена,Сумма,Статус", cancelled="Отменён"),
    "Japanese": Words("顧客ID,注文番号,注文日,商品名,数量,単価,売上金額,ステータス", cancelled="キャンセル"),
    "Korean": Words("고객번호,주문번호,주문일자,상품명,수량,단가,판매금액,주문상태", cancelled="취소"),
    "Chinese": Words("会员编号,订单号,下单时间,商品名称,数量,单价,实付金额,订单状态", cancelled="已取消"),
}
DECOYS = {
    "Line ID": lambda lines: lines.index + 5000,
    "Ship Date": lambda lines: lines["date"] + timedelta(3),
    "Customer Age": lambda lines: 20 + lines["customer"].str.len(),
    "Customer Status": lambda lines: np.where(lines.index % 2, "cancelled", "active"),
    "Tax Amount": lambda lines: (lines["amount"] * 0.2).round(2),
    "Unit Cost": lambda lines: lines["price"] / 2,
    "Total Cost": lambda lines: lines["amount"] / 2,
    "Order Total": lambda lines: lines.groupby("basket")["amount"].transform("sum").round(2),
    "Receipt Number": lambda lines: "",
    "Store No": lambda lines: lines.index % 3,
    "Weight": lambda lines: lines["quantity"] * 0.37,
}


def sales():
    rng, rows = np.random.default_rng(0), []
    prices = rng.integers(150, 4000, 12) / 100
    for basket in range(30):
        customer, day = f"k{rng.integers(11)}", date(2024, 3, 1) + timedelta(int(rng.integers(60)))
        for item in rng.choice(12, rng.integers(1, 4), replace=False):
            count = int(rng.integers(1, 5))
            rows.append([customer, 700 + basket, day, f"p{item}", count, prices[item], round(count * prices[item], 2)])
    lines = pd.DataFrame(rows, columns=["customer", "basket", "date", "item", "quantity", "price", "amount"])
    return lines.assign(status=np.where(lines["basket"] % 7 == 0, "void", "ok"))


LEFT_OUT = [(), ("amount",), ("price",), ("quantity", "price")]
ON_FIRST_LINES_ONLY = [(), ("customer", "status"), ("customer", "date", "basket", "status")]


def written_somehow(lines, words, rng, once):
    """With some decoys, without some columns of money, in any order of columns, and with either decimal mark."""
    decoys = rng.sample(sorted(DECOYS), rng.randint(0, 5))
    written = lines.assign(**{name: DECOYS[name](lines) for name in decoys}).replace({"void": words.cancelled})
    written = written.astype(dict.fromkeys(once, object))
    written.loc[written["basket"].duplicated(), list(once)] = None
    written = written.drop(columns=list(rng.choice(LEFT_OUT)))
    written = written.rename(columns=dict(zip(lines, words.header.split(","), strict=True)))
    order = rng.sample(list(written), len(written.columns))
    separator, decimal = rng.choice([(";", ","), (",", ".")])
    return written[order].to_csv(index=False, sep=separator, decimal=decimal)


@pytest.mark.parametrize("once", ON_FIRST_LINES_ONLY, ids=["all filled", "customer once", "order once"])
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.slow
def test_one_set_of_sales_gives_the_same_totals_however_it_is_written(language, once):
    lines = sales()
    real = lines[lines["status"] == "ok"]
    text = written_somehow(lines, LANGUAGES[language], random.Random(f"{language} {once}"), once)
    totals = import_text(text).about.totals
    assert totals["rows"] == len(real)
    assert totals["customers"] == real["customer"].nunique()
    assert totals["baskets"] == real["basket"].nunique()
    assert totals["amount_total"] == pytest.approx(real["amount"].sum())
    assert totals["first_date"] == real["date"].min().isoformat()
    assert totals["rejected_rows"] == len(lines) - len(real)


def imported(rows, **options):
    return import_text("\n".join(rows), **options)


DAY = "2024-03-14"


@pytest.mark.parametrize(
    ("rows", "total", "rejected"),
    [
        pytest.param(
            ["Day,Client,Pcs,Rate,Val", f"{DAY},a,2,5.5,11", f"{DAY},b,3,4,12"],
            23,
            0,
            id="quantity, price and amount known by their product",
        ),
        pytest.param(
            ["date,customer,sku,amount,sales price", f"{DAY},a,p,2,30", f"{DAY},a,q,1,46", f"{DAY},b,p,4,60"],
            136,
            0,
            id="an amount that counts units",
        ),
        pytest.param(
            ["order id,date,qty,price,discount", f"1,{DAY},2,10,2.5", f"2,{DAY},1,10,0"],
            27.5,
            0,
            id="a discount in money",
        ),
        pytest.param(
            ["order id,date,qty,price,discount", f"1,{DAY},2,10,0.5", f"2,{DAY},-1,10,0.1"],
            1,
            0,
            id="a discount as a rate, with a return",
        ),
        pytest.param(
            ["order id,date,qty,price,order discount", f"1,{DAY},2,10,6", f"1,{DAY},1,10,6", f"2,{DAY},1,5,0"],
            29,
            0,
            id="an order's discount on each line",
        ),
        pytest.param(
            ["order id,date,qty,price,discount,total", f"1,{DAY},2,10,5,15", f"2,{DAY},3,10,0,30"],
            45,
            0,
            id="a total that is already discounted",
        ),
        pytest.param(
            ["order id,item,status,amount", "1,a,wc-cancelled,5", "1,b,Shipped,7", "2,a,Partially refunded,9"],
            16,
            1,
            id="one cancelled line of an order",
        ),
        pytest.param(
            [
                "order id,date,status,amount",
                f"1,{DAY},Refunded,5",
                f"1,{DAY},Refunded,-5",
                f"2,{DAY},Refunded,-2",
                f"3,{DAY},Paid,9",
            ],
            7,
            2,
            id="refunded orders with negative lines",
        ),
        pytest.param(
            ["order id,date,cancelled at,amount", f"1,{DAY},{DAY},5", f"2,{DAY},,9"], 9, 1, id="a date of cancellation"
        ),
        pytest.param(
            ["order id,date,is void,amount", f"1,{DAY},TRUE,5", f"2,{DAY},FALSE,9"], 9, 1, id="a flag for void"
        ),
        pytest.param(
            ["order id,date,type,payment type,amount", f"1,{DAY},Credit Note,cash,5", f"2,{DAY},Invoice,Credit,9"],
            4,
            0,
            id="a credit note beside a payment on credit",
        ),
        pytest.param(["order id,status,amount", *["1,failed,5"] * 20, "2,ok,9"], 9, 20, id="nearly all orders failed"),
        pytest.param(
            ["date,customer,amount,currency,amount (EUR)", f"{DAY},a,100,SEK,9", f"{DAY},b,2,EUR,2"],
            11,
            0,
            id="a converted amount",
        ),
        pytest.param(
            ["order id,date,qty,price", f"1,{DAY},1e17,1e17", f"2,{DAY},1,2", f"3,{DAY},1,2"],
            4,
            1,
            id="a product that is too large",
        ),
        pytest.param(
            [
                "order id,date,qty,price,amount",
                f"1,{DAY},2,oops,21",
                f"2,{DAY},1,oops,",
                f"3,{DAY},2,2,4",
                f"4,{DAY},3,2,6",
            ],
            31,
            1,
            id="an unreadable price, with and without an amount",
        ),
        pytest.param(
            ["order id,item,total", *(f"{n},{item},{n}" for n in range(1, 7) for item in "ab"), "9,a,1", "9,b,2"],
            24,
            0,
            id="totals of baskets, and one basket of line amounts",
        ),
        pytest.param(
            ["order id,item,amount", *(f"{n},{item},9" for n in range(10) for item in "ab")],
            180,
            0,
            id="one price for everything",
        ),
        pytest.param(
            ["order id,date,category,amount", *(f"{n},{DAY},All,5" for n in range(9)), f"9,{DAY},Total,45"],
            90,
            0,
            id="categories called All and Total",
        ),
    ],
)
@pytest.mark.slow
def test_only_real_sales_are_added_up(rows, total, rejected):
    totals = imported(rows).about.totals
    assert totals["amount_total"] == total
    assert totals["rejected_rows"] == rejected


@pytest.mark.parametrize(
    ("rows", "fact", "readings"),
    [
        pytest.param(
            ["order id,date,sales,revenue", f"1,{DAY},5,7"], "amount_total", [5, 7], id="two columns for the amount"
        ),
        pytest.param(
            ["order id,date,item,total", f"1,{DAY},a,8", f"1,{DAY},b,8"],
            "amount_total",
            [16, 8],
            id="a line's amount or the basket's",
        ),
        pytest.param(
            ["order id,date,quantity,item price", f"1,{DAY},2,8"],
            "amount_total",
            [16, 8],
            id="a unit's price or the line's",
        ),
        pytest.param(
            ["order id,date,amount,currency", f"1,{DAY},5,eur", f"2,{DAY},7,usd"],
            "amount_total",
            [5, 7],
            id="two currencies",
        ),
        pytest.param(
            ["order id,customer,amount", "1,0,5", "2,0,5", "3,0,5", "4,17,5"],
            "customers",
            [1, 2],
            id="a busy customer called 0",
        ),
        pytest.param(
            [",Date,Amount", "Ann,,", f",{DAY},5", "Total for Ann,,5", "Bo,,", f",{DAY},6"],
            "customers",
            [2, None],
            id="customers as headings",
        ),
    ],
)
@pytest.mark.slow
def test_close_readings_are_asked_about_and_each_answer_settles_it(rows, fact, readings):
    with pytest.raises(NeedsChoice) as asked:
        imported(rows)
    answers = [{one.name: one.value} for one in asked.value.message.options if one.value is not None]
    assert [imported(rows, **answer).about.totals[fact] for answer in answers] == readings


def test_cancelled_orders_are_listed_with_their_sum_and_can_be_kept():
    rows = ["order id,date,status,amount", f"1,{DAY},Cancelled,500", f"2,{DAY},Shipped,20"]
    dataset = imported(rows)
    assert overview.rejected_rows(dataset)[["line", "reason"]].values.tolist() == [
        [2, 'not a sale: status is "Cancelled"']
    ]
    assert "a sum of 500.00" in dataset.about.notes[-1].text
    assert imported(rows, keep_cancelled=True).about.totals["amount_total"] == 520


def test_receipt_numbers_that_start_again_each_day_are_different_baskets():
    lines = [f"{n},2024-03-{day},{n * day}" for day in (14, 15, 16) for n in range(1, 5)]
    assert imported(["receipt no,date,amount", *lines]).about.totals["baskets"] == 12


@pytest.mark.parametrize(
    ("customers", "layout"),
    [pytest.param(12, "table", id="each customer once"), pytest.param(11, "transactions", id="one comes back")],
)
def test_the_layout_follows_from_the_values(customers, layout):
    lines = [f"c{n % customers},{DAY},{n % 4},{n * 7}" for n in range(12)]
    assert imported(["customer,date,orders,revenue", *lines]).about.layout == layout


def test_rows_that_look_like_sales_under_unknown_headers_are_asked_about():
    lines = [f"{DAY},{n // 2},c{n // 4},{n}.5" for n in range(12)]
    with pytest.raises(NeedsChoice, match="look like sales"):
        imported(["Päivä,Tilaus,Asiakas,Rahat", *lines])


def test_the_command_prints_the_roles_and_keeps_the_other_columns(kmexp, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(f"Kunde;Datum;Land;Umsatz\nMüller;{DAY};DE;5".encode("cp1252"))
    status, output, errors = kmexp("import", path, "--json")
    assert status == 0
    assert json.loads(output)["layout"] == "transactions"
    assert json.loads(output)["roles"] == {"customer": "Kunde", "date": "Datum", "amount": "Umsatz"}
    for said in ("Unused columns: Land", "No column for: item", ", as in “Müller”"):
        assert said in errors


def test_a_refused_file_lists_all_its_bad_rows_and_its_good_ones_can_be_kept(kmexp, tmp_path):
    (path := tmp_path / "a.csv").write_text("order id,amount\n" + "1,ERROR\n" * 15 + "2,5\n3,?\n" * 20)
    status, _, errors = kmexp("import", path, "--rejected", tmp_path / "bad.csv")
    assert status == 2
    assert "--skip-bad-rows" in errors
    assert len(pd.read_csv(tmp_path / "bad.csv")) == 15
    for option, rows in ((["--skip-bad-rows"], 40), (["--missing", "error"], 55)):
        assert json.loads(kmexp("import", path, "--json", "--replace", *option)[1])["rows"] == rows


def test_a_very_long_cell_is_read():
    text = io.StringIO()
    csv.writer(text).writerows([["customer", "date", "note", "amount"], ["a", DAY, "x" * 200_000, 5]])
    assert import_text(text.getvalue()).about.totals["amount_total"] == 5


SHOPS = json.loads((SHARED / "shops" / "expected.json").read_text()) if SHARED.is_dir() else {"(absent)": None}


@pytest.mark.parametrize("name", SHOPS)
def test_shop_files_give_their_known_values_or_ask(shared, kmexp, name):
    expected = {"rejected_rows": 0} | SHOPS[name]
    options = expected.get("options", [])
    status, output, errors = kmexp("import", shared / "shops" / name, "--name", "x", "--json", *options)
    if status:
        is_refused_rightly = "refused" in expected and expected["refused"] in errors
        is_asked_about = expected.get("may_ask") and "(--" in errors
        assert is_refused_rightly or is_asked_about
        return
    found = json.loads(output)
    assert found.pop("roles").items() >= expected.get("roles", {}).items()
    for fact in expected.keys() & found.keys():
        assert found[fact] == pytest.approx(expected[fact]), fact
    assert (found["amount_total"] or 0) < expected.get("amount_below", np.inf)


def test_a_generated_shop_file_gives_its_known_values(kmexp, tmp_path):
    """As a web shop writes it: an order's own fields on its first line, and a column that is always empty."""
    rows = [
        "Name,Email,Financial Status,Created at,Total,Lineitem quantity,Lineitem name,Lineitem price,Receipt Number",
        f"#1,ann@example.com,paid,{DAY},25,2,tea,10,",
        "#1,,,,,1,jam,5,",
        f"#2,bo@example.com,voided,{DAY},7,1,oil,7,",
        f"#3,bo@example.com,paid,{DAY},10,1,tea,10,",
    ]
    (tmp_path / "orders.csv").write_text("\n".join(rows))
    _, output, _ = kmexp("import", tmp_path / "orders.csv", "--json")
    found = json.loads(output)
    assert found["roles"]["basket"] == "Name"
    assert found["customers"] == 2
    assert found["amount_total"] == 35
    assert found["rejected_rows"] == 1
