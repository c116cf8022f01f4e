"""The spellings of common units and currencies."""

import re

_SPELLINGS = """
mm, millimetre, millimeter; cm, centimetre, centimeter; m, metre, meter; km, kilometre, kilometer;
nm, nanometre, nanometer; inch, inches; ft, foot, feet; yd, yard; mi, mile; nmi, nautical mile;
m2, m², sq m, sqm, square metre, square meter; km2, km², sq km, square kilometre, square kilometer;
sq ft, sqft, square foot, square feet; sq mi, square mile; ha, hectare; acre;
m3, m³, cubic metre, cubic meter; ml, millilitre, milliliter; l, litre, liter; gal, gallon;
mcg, µg, μg, microgram; mg, milligram; g, gram, gramme; kg, kilogram, kilo; t, tonne, ton;
lb, lbs; pound;
oz, ounce; ms, millisecond; s, sec, second; min, minute; h, hr, hrs, hour; d, day; wk, week; month;
yr, yrs, year; km/h, km h, kph, kmh, kilometres per hour, kilometers per hour; mph, miles per hour;
m/s, m s, metres per second, meters per second;
km/s, km s, kilometres per second, kilometers per second;
kn, knot; °c, c, celsius, degrees celsius, degrees c; °f, fahrenheit, degrees fahrenheit;
kelvin; %, percent, per cent, pct, percentage; kb, kilobyte; mb, megabyte; gb, gigabyte;
tb, terabyte; hz, hertz; khz, kilohertz; mhz, megahertz; ghz, gigahertz; w, watt; kw, kilowatt;
mw, megawatt; gw, gigawatt; kwh, kilowatt hour; v, volt; kv, kilovolt; hp, horsepower;
kcal, kilocalorie, calorie; $, usd, us$, dollar, us dollar; €, eur, euro;
£, gbp, pounds sterling, british pound; ¥, jpy, yen; chf, swiss franc; ₹, inr, rupee
"""

_UNIT_BY_SPELLING = {
    spelling.strip() + plural: spellings.split(",")[0].strip()
    for plural in ("s", "")
    for spellings in _SPELLINGS.split(";")
    for spelling in spellings.split(",")
    if not plural or len(spelling.strip()) > 2
}
_CASE_SENSITIVE_SYMBOLS = frozenset(["mW", "Mb", "Gb", "Tb"])
"""Milliwatts and bits, whose symbols differ only in case from those of megawatts and bytes."""
_UNIT_PATTERN = re.compile(
    r"[ -]?\(?({})(?![\w/]| per (?:hour|minute|second|cubic))\)?".format(
        "|".join(map(re.escape, sorted(_UNIT_BY_SPELLING, key=len, reverse=True)))
    ),
    re.IGNORECASE,
)


def get_unit(spelling: str) -> str:
    """Return the canonical symbol of the unit `spelling`, or "" if it is not a known unit."""
    if spelling in _CASE_SENSITIVE_SYMBOLS:
        return spelling
    return _UNIT_BY_SPELLING.get(spelling.strip().lower(), "")


def is_same_unit(first: str, second: str) -> bool:
    """Return whether two canonical symbols can name one unit. "pound" is a weight or money."""
    return first == second or {first, second} in ({"pound", "lb"}, {"pound", "£"})


def read_unit(text: str, position: int) -> tuple[str, int]:
    """Return the unit at `position` of `text` and its end, or "" and `position`."""
    match = _UNIT_PATTERN.match(text, position)
    return (get_unit(match[1]), match.end()) if match else ("", position)
