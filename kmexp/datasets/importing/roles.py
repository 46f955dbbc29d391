"""Proposing what each column is for, from its header."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

ID_ROLES = ("customer", "basket", "item", "category", "description")
NUMBER_ROLES = ("quantity", "price", "amount", "discount", "rating")
ROLES = ("customer", "basket", "date", "item", "category", "description", *NUMBER_ROLES)
ALL_ROLES = (*ROLES, "label")

_ID = "(id|no|nr|num|number|code|key|ref|uuid|编号|编码|号码|号|代码|卡号)"
_NAME = "(name|description|desc|title|名称|名|姓名|描述)"
_CUSTOMER = "(customer|cust|client|household|hshd|shopper|buyer|loyaltycard|客户|顾客|买家(会员)?)"
_PERSON = "(member|user|contact|会员|用户)"  # on their own these may be a yes-or-no flag, or the cashier
_ORDER = "(basket|invoice|order|salesorder|receipt|ticket|bill|订单|发票|小票|单据|销售单)"
_TRANSACTION = "(transaction|trans|txn|交易|流水)"
_ITEM = "(item|lineitem|product|productservice|prod|article|goods|movie|book|商品|产品|货品|物品)"
_CATEGORY = "((product|item|商品|产品)?(category|department|dept|类别|分类|品类|类目|大类)|product(line|group|type))"
_EVENT = "(order|invoice|transaction|trans|txn|purchase|sales?|basket|bill|receipt|成交|交易|订单|下单|购买|销售|消费)"
_WHEN = "(date|datetime|timestamp|日期|日期时间)"
_MONEY = "(usd|eur|gbp|cny|rmb|元)?"
_NOT_SALES = r"(?!.*(tax|vat|discount|cost|refund|fee|shipping|due|balance|折扣|优惠|税|运费|退|成本))"
_ORDER_TOTAL = f"({_ORDER}|grand)(amount|value|total|totalamount|总?金额|总价){_MONEY}"

# For each role, patterns over the normalised header, best first.
_PATTERNS = {
    "customer": [
        f"({_CUSTOMER}|{_PERSON})(unique)?{_ID}",
        _CUSTOMER,
        f"(account|card){_ID}|卡号",
        f"({_CUSTOMER}|{_PERSON})({_NAME}|email)",
        _PERSON,
        "email",
    ],
    "basket": [f"({_ORDER}|{_TRANSACTION}){_ID}", _ORDER, f"{_TRANSACTION}|单号"],
    "date": [
        _EVENT + _WHEN,
        f"{_WHEN}(of{_EVENT})?|(purchased|ordered|sold|(order)?placed)(at|on)?",
        f"({_EVENT}|business)(day|日)",
        _EVENT + "(time|dt|(创建)?时间)|created(at|on)?",
        "(?!.*(birth|due|expir|join|sign|regist|up|生日|出生|注册)).*" + _WHEN,
        "day|time|时间",
    ],
    "item": [
        f"({_ITEM}|stock){_ID}",
        f"{_ITEM}?sku(id|code)?|upc|ean|barcode|货号|条码",
        _ITEM + "s?",
        _ITEM + _NAME,
        "description|品名",
    ],
    "category": [_CATEGORY + _NAME + "?", _CATEGORY + _ID, "subcategory"],
    "description": [_ITEM + _NAME, "description|品名"],
    "quantity": [
        "(order|item|lineitem|sales?)?(quantity|qty|units)(ordered|sold|purchased)?|(销售|购买|商品)?数量|销量|件数",
        "(?!.*(return|refund|stock|hand|back))((quantity|qty).*|.*(quantity|qty))",
    ],
    "price": [
        f"(unitprice|priceper(unit|item)|priceeach|(line)?itemprice|(商品|销售)?单价){_MONEY}",
        f"(sell?ing|sales?)?price{_MONEY}|价格|售价",
    ],
    "amount": [
        f"(line|item|lineitem|net|netsales|sales?)(amount|total|value|sales|revenue){_MONEY}",
        "(销售|成交|实付|实收|(买家)?实际支付|消费|交易)金?额",
        f"(amount|amt|sales|revenue|turnover|spend|spent|金额){_MONEY}",
        f"(total|gross|purchase|transaction)(amount|price|sales|value|spend|spent|revenue|total){_MONEY}",
        f"(total|subtotal|amountpaid|amountspent|extendedprice|总价|总金额|小计){_MONEY}",
        _ORDER_TOTAL,
        f"totalcost{_MONEY}|{_NOT_SALES}.*(amount|金额)",
    ],
    "discount": ["(retail|line|lineitem|total)?disc(ounts?)?(amount|value|rate|pct|percent)?|(折扣|优惠)(金额|率)?"],
    "label": ["(true|groundtruth|actual)?(class|label|target|species|cluster)(label|name|id)?|groundtruth|truth"],
    "rating": ["(user|review|product)?(rating|stars)|(review)?score|评分|打分|星级"],
}
_SIMPLIFIED = str.maketrans(
    "戶編號訂單額會員顧買數價產類時間銷貨總發碼稱購費評優實", "户编号订单额会员顾买数价产类时间销货总发码称购费评优实"
)


def _words(header: str) -> list[str]:
    text = unicodedata.normalize("NFKC", header).translate(_SIMPLIFIED)
    text = re.sub(r"(?i)\((?!(tax|vat)\)).*?\)|\[.*?\]", " ", text).replace("#", " no ")  # brackets hold units
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


@lru_cache(maxsize=4096)
def _key(header: str) -> str:
    return "".join(_words(header)) if len(header) < 80 else ""


def _matching(patterns: Sequence[str], headers: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for pattern in patterns for name in headers if re.fullmatch(pattern, _key(name))))


def candidates(role: str, headers: Sequence[str]) -> list[str]:
    return _matching(_PATTERNS[role], headers)


def propose_roles(headers: Sequence[str], skip: Sequence[str] = ()) -> dict[str, str]:
    """The best column for each role that is not in `skip`. No column gets two roles."""
    roles: dict[str, str] = {}
    itemised = bool(_matching(["lineitem.*"], headers))  # a web shop's export: all else belongs to the order
    for role in (role for role in ROLES if role not in skip):
        free = [header for header in headers if header not in roles.values()]
        found = candidates(role, free)
        if itemised and role in ("basket", "amount"):
            found = found + _matching(["name"], free) if role == "basket" else _matching(["lineitem.*"], found)
        elif role == "quantity" and "price" not in skip and candidates("price", free) and _matching(["total"], free):
            found += _matching(["amount"], free)  # amount, price and total: here the amount is a count
        elif role == "amount" and {"quantity", "price"} <= roles.keys():
            # Quantity × price is a better guess at a line's amount than the order's total, or a vague header.
            found = _matching(_PATTERNS[role][:-2], found)
        if found:
            roles[role] = found[0]
    return roles


def is_order_total(header: str) -> bool:
    return bool(_matching([_ORDER_TOTAL], [header]))


def is_percentage(header: str) -> bool:
    return "%" in header or bool(_matching([".*(pct|percent)"], [header]))


def find_time(headers: Sequence[str]) -> str | None:
    return next(iter(_matching([f"{_EVENT}?(time|时间)"], headers)), None)


def find_currency(headers: Sequence[str]) -> str | None:
    return next(iter(_matching(["currency(code)?|币种"], headers)), None)


def names_an_id(header: str) -> bool:
    words = _words(header)
    owner = f"({_CUSTOMER}|{_PERSON}|{_ORDER}|{_TRANSACTION}|{_ITEM}|row|store)"
    whole = rf"{owner}?{_ID}|index(level\d+)?|row|unnamed\d*|zip(code)?|post(al)?code|phone"
    return bool(words and (re.fullmatch(_ID, words[-1]) or re.fullmatch(f"{whole}|.*(编号|编码)", "".join(words))))
