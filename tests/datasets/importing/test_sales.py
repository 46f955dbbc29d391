"""The right columns, and real sales only."""

import csv
import io
import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmexp.datasets import overview
from kmexp.datasets.importing.options import NeedsChoice
from tests.helpers import SHARED, import_text

# Customer, basket, date, item, quantity, price, amount, status, and the status of a cancelled order.
LANGUAGES = [
    "Customer ID|Order No|Order Date|Product|Qty|Unit Price|Line Total|Status|Cancelled",
    "buyer_email|invoice_number|created_at|sku|units|price|net_sales|order_state|voided",
    "KundenNr|Rechnungsnummer|Rechnungsdatum|Artikel|Menge|Einzelpreis|Nettobetrag|Status|storniert",
    "Code client|N° de facture|Date de vente|Désignation|Qté|Prix unitaire HT|Montant HT|Statut|Annulée",
    "ID Cliente|Nº Pedido|Fecha del pedido|Artículo|Cantidad|Precio|Importe|Estado|Cancelado",
    "Código do cliente|Número do pedido|Data da venda|Produto|Qtde|Valor unitário|Valor total|Situação|Cancelada",
    "Codice cliente|Numero ordine|Data ordine|Prodotto|Quantità|Prezzo|Importo|Stato|Annullato",
    "Klantnummer|Ordernummer|Orderdatum|Artikel|Aantal|Prijs|Bedrag|Status|Geannuleerd",
    "Klient|Nr zamówienia|Data sprzedaży|Towar|Ilość|Cena|Wartość|Status|Anulowane",
    "Код клиента|Номер заказа|Дата заказа|Товар|Кол-во|Цена|Сумма|Статус|Отменён",
    "顧客ID|注文番号|注文日|商品名|数量|単価|売上金額|ステータス|キャンセル",
    "고객번호|주문번호|주문일자|상품명|수량|단가|판매금액|주문상태|취소",
    "会员编号|订单号|下单时间|商品名称|数量|单价|实付金额|订单状态|已取消",
]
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


@settings(max_examples=80)
@given(
    language=st.sampled_from(LANGUAGES),
    decoys=st.sets(st.sampled_from(sorted(DECOYS)), max_size=5),
    money=st.sampled_from([(), ("amount",), ("price",), ("quantity", "price")]),
    once=st.sampled_from([(), ("customer", "status"), ("customer", "date", "basket", "status")]),
    european=st.booleans(),
    shuffle=st.randoms(),
)
@pytest.mark.slow
def test_one_set_of_sales_gives_the_same_totals_however_it_is_written(language, decoys, money, once, european, shuffle):
    lines, (*headers, cancelled) = sales(), language.split("|")
    real = lines[lines["status"] == "ok"]
    written = lines.assign(**{name: DECOYS[name](lines) for name in sorted(decoys)}).replace({"void": cancelled})
    written = written.astype(dict.fromkeys(once, object))
    written.loc[written["basket"].duplicated(), list(once)] = None
    written = written.drop(columns=list(money)).rename(columns=dict(zip(lines, headers, strict=True)))
    order = shuffle.sample(list(written), len(written.columns))
    text = written[order].to_csv(index=False, sep=";" if european else ",", decimal="," if european else ".")
    totals = import_text(text).about.totals
    assert [
        totals[name] for name in ("rows", "customers", "baskets", "amount_total", "first_date", "rejected_rows")
    ] == [
        len(real),
        real["customer"].nunique(),
        real["basket"].nunique(),
        pytest.approx(real["amount"].sum()),
        real["date"].min().isoformat(),
        len(lines) - len(real),
    ]


def imported(rows, **options):
    return import_text(rows.replace("|", "\n"), **options)


D = "2024-03-14"


@pytest.mark.parametrize(
    ("rows", "total", "rejected"),
    [
        (f"Day,Client,Pcs,Rate,Val|{D},a,2,5.5,11|{D},b,3,4,12", 23, 0),
        (f"date,customer,sku,amount,sales price|{D},a,p,2,30|{D},a,q,1,46|{D},b,p,4,60", 136, 0),
        (f"order id,date,qty,price,discount|1,{D},2,10,2.5|2,{D},1,10,0", 27.5, 0),
        (f"order id,date,qty,price,discount|1,{D},2,10,0.5|2,{D},-1,10,0.1", 1, 0),
        (f"order id,date,qty,price,order discount|1,{D},2,10,6|1,{D},1,10,6|2,{D},1,5,0", 29, 0),
        (f"order id,date,qty,price,discount,total|1,{D},2,10,5,15|2,{D},3,10,0,30", 45, 0),
        ("order id,item,status,amount|1,a,wc-cancelled,5|1,b,Shipped,7|2,a,Partially refunded,9", 16, 1),
        (f"order id,date,status,amount|1,{D},Refunded,5|1,{D},Refunded,-5|2,{D},Refunded,-2|3,{D},Paid,9", 7, 2),
        (f"order id,date,cancelled at,amount|1,{D},{D},5|2,{D},,9", 9, 1),
        (f"order id,date,is void,amount|1,{D},TRUE,5|2,{D},FALSE,9", 9, 1),
        (f"order id,date,type,payment type,amount|1,{D},Credit Note,cash,5|2,{D},Invoice,Credit,9", 4, 0),
        ("order id,status,amount|" + "1,failed,5|" * 20 + "2,ok,9", 9, 20),
        (f"date,customer,amount,currency,amount (EUR)|{D},a,100,SEK,9|{D},b,2,EUR,2", 11, 0),
        (f"order id,date,qty,price|1,{D},1e17,1e17|2,{D},1,2|3,{D},1,2", 4, 1),
        (f"order id,date,qty,price,amount|1,{D},2,oops,21|2,{D},1,oops,|3,{D},2,2,4|4,{D},3,2,6", 31, 1),
        ("order id,item,total|" + "".join(f"{n},a,{n}|{n},b,{n}|" for n in range(1, 7)) + "9,a,1|9,b,2", 24, 0),
        ("order id,item,amount|" + "".join(f"{n},a,9|{n},b,9|" for n in range(10)), 180, 0),
        ("order id,date,category,amount|" + "".join(f"{n},{D},All,5|" for n in range(9)) + f"9,{D},Total,45", 90, 0),
    ],
)
def test_only_real_sales_are_added_up(rows, total, rejected):
    totals = imported(rows).about.totals
    assert (totals["amount_total"], totals["rejected_rows"]) == (total, rejected)


@pytest.mark.parametrize(
    ("rows", "fact", "readings"),
    [
        (f"order id,date,sales,revenue|1,{D},5,7", "amount_total", [5, 7]),
        (f"order id,date,item,total|1,{D},a,8|1,{D},b,8", "amount_total", [16, 8]),
        (f"order id,date,quantity,item price|1,{D},2,8", "amount_total", [16, 8]),
        (f"order id,date,amount,currency|1,{D},5,eur|2,{D},7,usd", "amount_total", [5, 7]),
        ("order id,customer,amount|1,0,5|2,0,5|3,0,5|4,17,5", "customers", [1, 2]),
        (f",Date,Amount|Ann,,|,{D},5|Total for Ann,,5|Bo,,|,{D},6", "customers", [2, None]),
    ],
)
def test_close_readings_are_asked_about_and_each_answer_settles_it(rows, fact, readings):
    with pytest.raises(NeedsChoice) as asked:
        imported(rows)
    answers = [{one.name: one.value} for one in asked.value.message.options if one.value is not None]
    assert [imported(rows, **answer).about.totals[fact] for answer in answers] == readings


def test_cancelled_orders_are_listed_with_their_sum_and_can_be_kept():
    rows = f"order id,date,status,amount|1,{D},Cancelled,500|2,{D},Shipped,20"
    dataset = imported(rows)
    assert overview.rejected_rows(dataset)[["line", "reason"]].values.tolist() == [
        [2, 'not a sale: status is "Cancelled"']
    ]
    assert "a sum of 500.00" in dataset.about.notes[-1].text
    assert imported(rows, keep_cancelled=True).about.totals["amount_total"] == 520


def test_receipt_numbers_that_start_again_each_day_are_different_baskets():
    rows = "receipt no,date,amount|" + "".join(
        f"{n},2024-03-{day},{n * day}|" for day in (14, 15, 16) for n in range(1, 5)
    )
    assert imported(rows).about.totals["baskets"] == 12


def test_the_layout_follows_from_the_values():
    summary = "customer,date,orders,revenue|" + "".join(f"c{n},{D},{n % 4},{n * 7}|" for n in range(12))
    assert imported(summary).about.layout == "table"
    assert imported(summary.replace("c1", "c2")).about.layout == "transactions"
    unknown = "Päivä,Tilaus,Asiakas,Rahat|" + "".join(f"{D},{n // 2},c{n // 4},{n}.5|" for n in range(12))
    with pytest.raises(NeedsChoice, match="look like sales"):
        imported(unknown)


def test_the_command_prints_the_roles_and_keeps_the_other_columns(kmexp, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(f"Kunde;Datum;Land;Umsatz\nMüller;{D};DE;5".encode("cp1252"))
    status, output, errors = kmexp("import", path, "--json")
    assert (status, json.loads(output)["layout"]) == (0, "transactions")
    assert json.loads(output)["roles"] == {"customer": "Kunde", "date": "Datum", "amount": "Umsatz"}
    for said in ("Unused columns: Land", "No column for: item", ", as in “Müller”"):
        assert said in errors


def test_a_refused_file_lists_all_its_bad_rows_and_its_good_ones_can_be_kept(kmexp, tmp_path):
    (path := tmp_path / "a.csv").write_text("order id,amount\n" + "1,ERROR\n" * 15 + "2,5\n3,?\n" * 20)
    status, _, errors = kmexp("import", path, "--rejected", tmp_path / "bad.csv")
    assert (status, "--skip-bad-rows" in errors, len(pd.read_csv(tmp_path / "bad.csv"))) == (2, True, 15)
    for option, rows in ((["--skip-bad-rows"], 40), (["--missing", "error"], 55)):
        assert json.loads(kmexp("import", path, "--json", "--replace", *option)[1])["rows"] == rows


def test_a_very_long_cell_is_read():
    text = io.StringIO()
    csv.writer(text).writerows([["customer", "date", "note", "amount"], ["a", D, "x" * 200_000, 5]])
    assert import_text(text.getvalue()).about.totals["amount_total"] == 5


SHOPS = json.loads((SHARED / "shops" / "expected.json").read_text()) if SHARED.is_dir() else {"(absent)": None}


@pytest.mark.parametrize("name", SHOPS)
def test_shop_files_give_their_known_values_or_ask(shared, kmexp, name):
    expected = {"rejected_rows": 0} | SHOPS[name]
    status, output, errors = kmexp(
        "import", shared / "shops" / name, "--name", "x", "--json", *expected.get("options", [])
    )
    if status:
        assert expected.get("refused", "\0") in errors or (expected.get("may_ask") and "(--" in errors)
        return
    found = json.loads(output)
    assert found.pop("roles").items() >= expected.get("roles", {}).items()
    assert found == pytest.approx(found | {key: expected[key] for key in expected.keys() & found.keys()})
    assert (found["amount_total"] or 0) < expected.get("amount_below", np.inf)
