"""Units as files spell them."""

import re

LENGTHS = {"um": 1.0, "nm": 1e-3, "mm": 1e3, "m": 1e6}  # in µm
TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0, "h": 3600.0}  # in s

_SPELLINGS = {
    "um": "um|microns?|micromet(er|re)s?",
    "nm": "nm|nanomet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    "m": "m|met(er|re)s?",
    "px": "px|pix|pixels?",
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|milliseconds?",
    "us": "us|usecs?|microseconds?",
    "min": "mins?|minutes?",
    "h": "h|hr|hours?",
    "frame": "frames?",
}
# U+FFFD stands where a one-byte µ was decoded as UTF-8.
_MICRO = str.maketrans("µμ\ufffd", "uuu")
_SUFFIX = re.compile(r"(.+?)\s*(?:[(\[](.*)[)\]]|[\s_/.]([^\W_]+))")


def unit_of(text: str) -> str | None:
    """The short form of a unit such as `(Micron)`, or None if it is not one."""
    word = text.strip(" \t()[]").lower().translate(_MICRO)
    return next((unit for unit, pattern in _SPELLINGS.items() if re.fullmatch(pattern, word)), None)


def length_unit(text: str) -> str | None:
    unit = unit_of(text)
    return unit if unit in LENGTHS or unit == "px" else None


def time_unit(text: str) -> str | None:
    unit = unit_of(text)
    return unit if unit in TIMES else None


def split_name(name: str) -> tuple[str, str]:
    """A column's name in lower case without punctuation, and the unit in it: `Position X [nm]` is positionx, nm."""
    name, unit = name[:200].strip().strip("\"'").lower(), ""
    if (match := _SUFFIX.fullmatch(name)) and (match[2] or unit_of(match[3] or "") not in (None, "frame")):
        name, unit = match[1], match[2] or match[3]
    return re.sub(r"[\W_]|â?[°º]", "", name), unit  # n° is also typed nº, and arrives as nÂ°
