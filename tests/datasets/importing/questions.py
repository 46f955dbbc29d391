"""A small file for each question that the importer can ask, and what each answer must do to the dataset."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Question:
    content: bytes
    asks: str
    answers: dict  # a button's words, or a menu's words and the item to pick → facts of the saved dataset
    lookups: dict = field(default_factory=dict)


def csv(header, *rows):
    return "\n".join([header, *rows]).encode()


def database(script):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        return connection.serialize()


def facts_of(dataset, names):
    about = dataset.about
    facts = about.roles | about.totals | {"layout": about.layout}
    return {name: facts.get(name) for name in names}


def total(amount):
    return {"amount_total": amount}


def first_day(day):
    return {"first_date": day}


def day(number):
    return f"2024-03-{13 + number % 15}"


POINT, COMMA = "Decimal: Point (1,234.50)", "Decimal: Comma (1.234,50)"
QUESTIONS = {
    "two columns for a role": Question(
        csv("order id,date,sales,revenue", "1,2024-03-14,5,700", "2,2024-03-15,6,800"),
        "The amount could be sales or revenue",
        {"Amount: sales": total(11), "Amount: revenue": total(1500)},
    ),
    "unit price or line total": Question(
        csv("order id,date,quantity,item price", "1,2024-03-14,2,8.00", "2,2024-03-15,3,9.00"),
        "could be the price of one unit",
        {"Price: item price": total(43), "Amount: item price": total(17)},
    ),
    "amount under an unknown header": Question(
        csv("order id,date,xyz", "1,2024-03-14,2.50", "2,2024-03-15,3.25"),
        "No header names the amount",
        {"Amount: xyz": total(5.75), "Amount: none": {"amount": None, "rows": 2}},
    ),
    "line or basket": Question(
        csv("order id,item,amount", "1,tea,5", "1,jam,5", "2,tea,7", "2,egg,7"),
        "is the same on every line of a basket",
        {"Each line's own amount": total(24), "The basket's total": total(12)},
    ),
    "money or percentage": Question(
        csv("order id,quantity,price,discount", *(f"{n},1,200,{5 + 5 * (n % 2)}" for n in range(10))),
        "could be money or a percentage",
        {"A sum of money": total(1925), "A percentage": total(1850)},
    ),
    "currencies": Question(
        csv("order id,amount,currency,xyz", "1,5,EUR,50", "2,7,USD,60", "3,1,EUR,10"),
        "currencies are never added",
        {"Keep only EUR": total(6), "Keep only USD": total(7), ("Choose the amount", "xyz"): total(120)},
    ),
    "guest": Question(
        csv("order id,customer,amount", *(f"{n},{max(0, n - 5)},{n + 1}" for n in range(9))),
        "Does it stand for every guest",
        {"“0” stands for guests": {"customers": 3}, "“0” is a real customer": {"customers": 4}},
    ),
    "mixed decimal marks": Question(
        csv("order id;amount", "1;1.5", "2;2,25", "3;1.000", "4;3", "5;4"),
        "mixes decimal points and decimal commas",
        {POINT: total(9.5), COMMA: total(1009.25)},
    ),
    "decimals or thousands": Question(
        csv("order id;amount", "1;1.250", "2;2.500"),
        "a decimal mark or a thousands separator",
        {POINT: total(3.75), COMMA: total(3750)},
    ),
    "year first or last": Question(
        csv("order id,date,amount", "1,11/03/05,5", "2,11/03/09,6"),
        "could begin with the year or end with it",
        {
            "Year first (24/12/31)": first_day("2011-03-05"),
            "Day first (31/12/24)": first_day("2005-03-11"),
            "Month first (12/31/24)": first_day("2005-11-03"),
        },
    ),
    "day or month first": Question(
        csv("order id,date,amount", "1,01/02/2024,5", "2,03/04/2024,6"),
        "Day and month cannot be told apart",
        {"Day first (31/12/2024)": first_day("2024-02-01"), "Month first (12/31/2024)": first_day("2024-01-02")},
    ),
    "customer under an unknown header": Question(
        csv("order id,date,xyz,amount", *(f"{n},{day(n)},p{n % 7},{n}.5" for n in range(40))),
        "No header names the customer",
        {"Customer: xyz": {"customers": 7}, "Customer: none": {"customer": None, "amount_total": 800}},
    ),
    "sales with no header": Question(
        csv(*(f"{day(n)},p{n % 7},{n}.25" for n in range(40))),
        "These rows look like sales",
        {
            "Customer: column2": {"customers": 7, "layout": "transactions"},
            "Customer: none": {"customer": None},
            "Layout: Plain table of numbers": {"layout": "table"},
        },
    ),
    "customers as headings": Question(
        csv("xyz,date,order id,amount", "Ann,,,", ",2024-03-14,1,5", ",2024-03-15,2,6", "Bo,,,", ",2024-03-16,3,8"),
        "The lines stand under headings",
        {"Customer: xyz": {"customers": 2}, "Customer: none": {"customer": None, "amount_total": 19}},
    ),
    "several tables": Question(
        database(
            """CREATE TABLE north AS SELECT 1 AS order_id, '2024-03-14' AS date, 2 AS amount;
               CREATE TABLE south AS SELECT 1 AS order_id, '2024-03-14' AS date, 3 AS amount"""
        ),
        "The database has several tables",
        {"Table: north": total(2), "Table: south": total(3)},
    ),
    "several keys": Question(
        csv("order id,quantity,town,zone", "1,1,a,y", "2,10,b,x"),
        "could be joined on town or zone",
        {"Join on rates.csv: town": total(32), "Join on rates.csv: zone": total(23)},
        lookups={"rates.csv": csv("town,zone,price", "a,x,2", "b,y,3")},
    ),
}
