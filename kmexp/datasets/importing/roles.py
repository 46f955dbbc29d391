"""Proposing what each column is for, from its header."""

import re
import unicodedata
from collections.abc import Sequence

ID_ROLES = ("customer", "basket", "item", "category", "description")
NUMBER_ROLES = ("quantity", "price", "amount", "discount", "rating")
ROLES = ("customer", "basket", "date", "item", "category", "description", *NUMBER_ROLES)

_ID = "(id|no|nr|num|number|code|key|ref|uuid|编号|编码|号码|号|代码|卡号)"
_NAME = "(name|description|desc|title|名称|名|姓名|描述)"
_CUSTOMER = "(customer|cust|client|member|household|hshd|user|shopper|buyer|loyaltycard|客户|顾客|会员|用户|买家)"
_BASKET = (
    "(basket|invoice|order|salesorder|transaction|trans|txn|receipt|ticket|bill|订单|发票|交易|小票|单据|流水|销售单)"
)
_ITEM = "(item|product|prod|article|stock|goods|movie|book|商品|产品|货品|物品)"
_CATEGORY = "((product|item|商品|产品)?(category|department|dept|类别|分类|品类|类目|大类)|product(line|group|type))"
_EVENT = "(order|invoice|transaction|trans|txn|purchase|sales?|basket|bill|receipt|成交|交易|订单|下单|购买|销售|消费)"
_WHEN = "(date|datetime|timestamp|日期|日期时间)"
_MONEY = "(usd|eur|gbp|cny|rmb|元)?"

# For each role, patterns over the normalised header, best first.
_PATTERNS = {
    "customer": [_CUSTOMER + "(unique)?" + _ID, _CUSTOMER, f"(account|card){_ID}|卡号", _CUSTOMER + f"({_NAME}|email)"],
    "basket": [_BASKET + _ID, _BASKET, "单号"],
    "date": [
        _EVENT + _WHEN,
        f"{_WHEN}(of{_EVENT})?|(purchased|ordered|sold)(at|on)",
        _EVENT + "(time|day|dt|时间)|created(at|on)?",
        "(?!.*(birth|due|expir|join|sign|regist|up|生日|出生|注册)).*" + _WHEN,
        "day|time|时间",
    ],
    "item": [_ITEM + _ID, "sku(id|code)?|upc|ean|barcode|货号|条码", _ITEM + "s?", _ITEM + _NAME, "description|品名"],
    "category": [_CATEGORY + _NAME + "?", _CATEGORY + _ID, "subcategory"],
    "description": [_ITEM + _NAME, "description|品名"],
    "quantity": [
        "(order|item|sales?)?(quantity|qty|units)(ordered|sold|purchased)?",
        "(销售|购买|商品)?数量|销量|件数",
    ],
    "price": [
        f"(unitprice|priceper(unit|item)|priceeach|itemprice|(商品|销售)?单价){_MONEY}",
        f"(sell?ing|sales?)?price{_MONEY}|价格|售价",
    ],
    "amount": [
        f"(line|net|sales?)(amount|total|value|sales|revenue){_MONEY}|(销售|成交|实付|消费|交易)金?额",
        f"(amount|amt|sales|revenue|turnover|spend|spent|金额){_MONEY}",
        f"(total|gross|purchase|transaction|order|invoice)(amount|price|sales|value|spend|spent|revenue|cost|total){_MONEY}",
        f"(total|subtotal|amountpaid|amountspent|extendedprice|总价|总金额|订单金额|小计){_MONEY}",
    ],
    "discount": ["(retail|line|total)?disc(ount)?(amount|value|rate|pct|percent)?|(折扣|优惠)(金额|率)?"],
    "rating": ["(user|review|product)?(rating|stars)|(review)?score|评分|打分|星级"],
}


def _words(header: str) -> list[str]:
    text = re.sub(r"\(.*?\)|\[.*?\]", " ", unicodedata.normalize("NFKC", header)).replace("#", " no ")
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def propose_roles(headers: Sequence[str], skip: Sequence[str] = ()) -> dict[str, str]:
    """The best column for each role that is not in `skip`. No column gets two roles."""
    free = {header: "".join(_words(header)) for header in headers if len(header) < 80}
    roles = {}
    for role in (role for role in ROLES if role not in skip):
        matches = (header for pattern in _PATTERNS[role] for header, key in free.items() if re.fullmatch(pattern, key))
        if (header := next(matches, None)) is not None:
            roles[role] = header
            del free[header]
    return roles


def names_an_id(header: str) -> bool:
    words = _words(header)
    whole = f"({_CUSTOMER}|{_BASKET}|{_ITEM}|row|store)?{_ID}|index|row|unnamed\\d*|zip(code)?|post(al)?code|phone"
    return bool(words and (re.fullmatch(_ID, words[-1]) or re.fullmatch(f"{whole}|.*(编号|编码)", "".join(words))))
