"""What the name of a column suggests. Each pattern matches a name as `spaced` writes it."""

import re

from nrgl_lightning.io.tables.spelling import fold_name

SOURCE_NAMES = ("source", "src", "from", "sender", "origin", "orig", "payer", "node1", "u")
TARGET_NAMES = ("target", "dst", "dest", "destination", "to", "receiver", "recipient", "payee", "node2", "v")
# The likeliest come first.
LABEL_NAMES = ("fraud", "label", "labels", "anomaly", "class", "target", "laundering", "illicit", "fraudulent")
WEAK_LABEL_NAMES = (
    *("anomalous", "outlier", "chargeback", "disputed", "dispute", "spam", "bad", "y"),
    *("verdict", "outcome", "flag", "status"),
)


def words_of(name: str) -> list[str]:
    """The words of a name such as `CustomerID` or `card_no2`, in lower case."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+|#", fold_name(parted))


def spaced(name: str) -> str:
    """The words of a name with a space between them."""
    return " ".join(words_of(name))


def has_word(name: str, words: tuple[str, ...]) -> bool:
    """Whether one of `words` is among the words of `name`."""
    return any(f" {spaced(word)} " in f" {spaced(name)} " for word in words)


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


def _made_of(core: str, others: str) -> re.Pattern[str]:
    """A pattern for the names that have a word of `core`, and otherwise only `others`."""
    return re.compile(rf"^(?:(?:{core}|{others}) )*(?:{others})?(?:{core})(?: (?:{core}|{others}))*$")


_PERSON = "user|customer|cust|client|member|person|employee|holder|cardholder|shopper|buyer|payer|sender"
_ACCOUNT = "account|acct|acc|card|cc|pan|iban"
_PARTY = f"{_PERSON}|{_ACCOUNT}|payee|receiver|recipient|phone|telephone|tel|mobile|passport|ssn|imei|msisdn|ip"
_THING = "merchant|seller|vendor|device|terminal|session"
_EVENT = "order|transaction|trans|txn|tx|trx|event|payment|purchase|charge|claim|click|transfer|invoice"
_RECORD = f"{_EVENT}|policy|ticket|case|ref|reference|serial|record|row|id"
_OWNER = f"{_PARTY}|{_THING}|{_RECORD}"
_KEY = r"id|uu?id|key|number|num|nbr|no|nr|#|name|hash|token|fingerprint|ref|reference|address|addr|\d+"
_MAIL = "e ?mail"

ID = re.compile(
    r"^(?!id \d)"  # anonymised features are often called id_01, id_02
    rf"(?:(?:.* )?(?:(?:{_OWNER})?id|uu?id|guid|(?:{_OWNER}) ?key)(?: \d+| hash)?|id (?:{_OWNER}))$"
)
NUMBERED = re.compile(rf"^(?:.* )?(?:{_OWNER}) ?(?:number|num|nbr|no|nr|#)(?: \d+)?$")
REFERENCE = re.compile(r"\b(?:key|ref|reference)$")
BARE_OWNER = re.compile(rf"^(?!a?cc$)(?:credit |debit |bank )?(?:{_PARTY}|{_THING})$")  # alone, cc may be a volume
PARTY_ID = re.compile(rf"^(?:(?:.* )?(?:(?:{_PARTY}) ?id|uid)|id (?:{_PARTY}))$")
COUNTER = re.compile(
    r"^(?:index|idx|row|line|serial|seq|sequence|(?:s |sr |sl |line )?(?:no|nr|number)|#)$|\bcounter\b"
)
MEASURE = re.compile(
    r"^(?:n|num|number of|nbr of|no of|is|has|same) |\b(?:count|cnt|per|avg|mean|sum|total|max|min|amount|amt|balance|"
    r"price|value|income|salary|revenue|limit|volume|bytes|age|days|duration|score|distinct|nunique|percent|pct)\b"
)

# Whose row it is. A person may have several accounts, so persons come first.
PERSONS = [re.compile(rf"\b(?:{kind})(?: ?(?:{_KEY}))*$|^id (?:{kind})$") for kind in (_PERSON, _ACCOUNT, _MAIL)]
ENTITY = re.compile(
    rf"\b(?:{_PARTY}|{_THING}|{_MAIL}|entity|shop|store|wallet|beneficiary|counterparty|orig|dest)"
    rf"(?: ?(?:{_KEY}))*$|^id (?:{_PARTY}|{_THING})$"
)
CODE = re.compile(
    r"\b(?:mcc|sic|naics|bin|iin|country|state|region|province|city|zip|zipcode|postcode|postal|currency|ccy|mode|"
    r"type|kind|category|channel|method|code|cd|domain|brand|network|scheme|os|browser|agent)"
    r"(?: (?:id|\d+))?$|^country "
)

_TIME = "time|timestamp|datetime|date|dt|ts|epoch|unixtime|step|timestep|created|creation|occurred"
_TIME_EXTRA = "at|on|of|utc|gmt|local|unix|ms|sec|seconds|stamp"
_EVENT_OR_STAGE = f"{_EVENT}|auth|authorization|authorisation|request|login"
TIME = _made_of(_TIME, f"{_TIME_EXTRA}|{_EVENT_OR_STAGE}")
TIME_WORD = _any_word(f"{_TIME}|at|on|day|week|month|period|tick")
EVENT = re.compile(rf"\b(?:{_EVENT_OR_STAGE})(?:{_TIME})?\b")
TIME_UNIT = _any_word("ms|millis|unix|sec|seconds")
CREATED = _any_word("created|creation")
CHANGED = _any_word("updated?|modified|changed")  # such a time may be that of the label
# Steps of a payment, which follow it by lags that vary, as a report does.
PROCESSED = _any_word(r"settle\w*|post(?:ed|ing)?|book(?:ed|ing)?|clearing|captur\w+|ship\w+|deliver\w+|value")
OPENED = re.compile(r"^(?:(?:case|date) )?opened(?: (?:at|on|date|time))?$")  # in a list of cases
# Dates that describe a person, an account or a deadline.
NO_EVENT = _any_word(
    rf"\w*birth\w*|dob|born|exp|expir\w+|valid|due|deadline|sign ?up|signed|regist\w+|join\w*|open|opened|opening|"
    rf"hired?|since|first|last|prev|previous|issued?|enrol\w+|renew\w*|(?:{_PERSON}|{_ACCOUNT}|{_THING}) creat\w+"
)
REPORT = _any_word(
    r"label\w*|report\w*|charge ?backs?|cb|disput\w+|confirm\w*|review\w*|resol\w+|detect\w+|flagged|verdicts?|"
    r"decided|decision|fraud\w*|investigat\w+|known|notif\w+|verified|closed"
)

LABEL = _made_of(
    "frauds?|fraudulent|labels?|anomaly|anomalous|laundering|illicit|verdict",
    f"is|flag|ind|indicator|bool|yn|found|reported|confirmed|verified|analyst|final|{_EVENT}",
)
SANCTION = _any_word("banned|blocked|suspended|blacklisted")
STATUS = _any_word("status|outcome|result|decision|resolution|disposition|verdict|label|class|target")
REMARK = re.compile(r"\b(?:reason|notes?|comments?|description|analyst|reviewer|by|source|queue|team|score)\b")
# Things that happen once a fraud is known.
AFTERMATH = _any_word(rf"{REPORT.pattern}|refund\w*|block\w*|banned|frozen|loss|recover\w+|written off")

_CONVERTED = "usd|eur|gbp|converted|base|home|normali[sz]ed"
CONVERTED = _any_word(_CONVERTED)
AMOUNT = _made_of("amount|amt", f"{_EVENT}|{_CONVERTED}|in|total|gross|paid|cents|local|billing")
PRICE = _made_of("price|value|total|sum|cost", f"{_EVENT}|{_CONVERTED}|in|basket|cart|grand|gross|paid|cents")
MONEY = re.compile(r"^(?!.*\b(?:avg|mean|max|min|prev|last|refund\w*|fee|tax|ratio)\b).*\b(?:amount|amt|price)\b")
CURRENCY = re.compile(r"\b(?:currency|ccy|curr|cur)(?: (?:code|cd|iso|id))?$")
WEIGHT = re.compile(r"^(?:sampl(?:e|ing)|row|case|instance) ?(?:weights?|wt)$")
UNNAMED = re.compile(r"^(?:|unnamed \d+|index level \d+)$")  # what becomes of a pandas index
