"""The signs, codes and words that name the unit of an amount, as in $5, CHF 5 or 5 kr."""

import re
import unicodedata

import pandas as pd

_SIGNS = "".join(c for c in map(chr, range(0x20D0)) if unicodedata.category(c) == "Sc") + "元円원"
# ISO 4217, and ECU for the lab's own. Any three capitals would also take in labels such as AMB 5.
_CODES = """AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN
BWP BYN BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD ECU EGP ERN ETB EUR FJD FKP GBP
GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF
KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN
NAD NGN NIO NIS NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RMB RON RSD RUB RWF SAR SBD SCR SDG
SEK SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES
VND VUV WST XAF XCD XOF XPF YER ZAR ZMW ZWG RM TL"""
_WORDS = "kr|s?fr|rs|rp|ksh|zł|kč|ft|lei|руб|грн|лв|usd|eur|gbp|chf|sek|nok|dkk|pln|czk|ecu"  # noqa: RUF001
_WORDS += "|(?:dollar|euro|cent|point|token)s?"
_UNIT = rf"[A-Z]{{0,2}}[{_SIGNS}]|{'|'.join(_CODES.split())}|(?i:{_WORDS})\.?"
_SPACE = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]*"
_BEFORE = rf"^([(+\-{'\N{MINUS SIGN}'}]?){_SPACE}({_UNIT}){_SPACE}"
_AFTER = rf"{_SPACE}({_UNIT})(\)?)$"
_DRESSED = "[^0-9]*[^0-9.,+-][^0-9]*[0-9].*|.*[0-9][^0-9]*[^0-9.,+-][^0-9]*"  # may have a unit
_SAME = {"usd": "$", "us$": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "fr": "chf"}


def split_currency(cell: str) -> tuple[str, str]:
    """Return a cell without its currency, and the currency in one spelling, or "" for none."""
    if before := re.match(_BEFORE, cell):
        rest, unit = before[1] + cell[before.end() :], before[2]
    elif after := re.search(_AFTER, cell[-20:]):
        rest, unit = cell.removesuffix(after[0]) + after[2], after[1]
    else:
        return cell, ""
    unit = re.sub(r"(?<=....)s$|\.$", "", unit.lower())
    # Accountants put a loss in brackets, and 5.- is a round amount.
    rest = re.sub(r"[.,][-\N{EN DASH}]$", "", re.sub(r"^\((.*)\)$", r"-\1", rest))
    return rest, _SAME.get(unit, unit)


def without_currency(text: pd.Series | pd.Index) -> pd.Series | pd.Index:
    bare = text.str.strip("% ")
    if not bare.str.fullmatch(_DRESSED).any():  # the long expression is slow to compile
        return bare
    short = bare.str.replace(f"{_BEFORE}|{_AFTER}", "", regex=True)
    return short.where(short == bare, short.str.strip("() "))


def currencies_in(text: pd.Series) -> dict[str, str]:
    """Return each currency that some amounts are in, with a cell that shows it."""
    distinct = text.drop_duplicates()
    dressed = distinct[distinct.str.fullmatch(_DRESSED)]
    units = ((split_currency(unicodedata.normalize("NFKC", cell))[1], cell) for cell in dressed)
    return {unit: cell for unit, cell in units if unit}
