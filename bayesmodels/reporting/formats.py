"""Numbers and users' names, fit to print."""

import math
import re
import unicodedata

from bayesmodels.labels import power_of_ten
from bayesmodels.records import Classical

MISSING = "–"
# A numerical error below this is not worth a column.
LEAST_ERROR = 1e-3
_CONSTANTS = {
    "0.707107": "0.707",
    "0.7071": "0.707",
    "0.353553": "0.354",
    "0.3536": "0.354",
    "0.1768": "0.177",
    "1.41421": "1.414",
    "0.333333": "1/3",
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# Controls, direction overrides, lone surrogates and line breaks. Joiners belong to scripts.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"
# Each symbol with what stands for it where a terminal lacks it.
_SYMBOLS = (
    "−- –- —- ×x ’' ₀0 ₁1 ½1/2 ±+/- √sqrt ∞inf ≥>= ≤<= ≈~ …... αalpha βbeta δdelta "
    "ηeta θtheta κkappa μmu ρrho σsigma τtau χchi ωomega ΔDelta ψpsi λlambda ₚp εepsilon"
)
_SPELLED = {pair[0]: pair[1:] for pair in _SYMBOLS.split()}


def spelled_for(stream: object, text: str) -> str:
    """The text with whatever the stream's encoding lacks spelled out."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda run: _lowered(run[0], encoding), text)
        text = text.translate(
            {ord(c): name for c, name in _SPELLED.items() if not c.encode(encoding, "ignore")}
        )
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _lowered(power: str, encoding: str) -> str:
    if power.encode(encoding, "ignore").decode(encoding) == power:
        return power
    return "^" + unicodedata.normalize("NFKC", power)


def printable(text: object) -> str:
    """The text with every character that could steer a terminal spelled out as an escape."""
    if (text := str(text)).replace("\u00a0", "").isprintable():
        return text
    return "".join(
        character.encode("unicode_escape").decode()
        if unicodedata.category(character) in _UNPRINTABLE and character not in _JOINERS
        else character
        for character in text
    )


def typeset(text: str) -> str:
    """The text with its powers of ten raised, for pages and figures."""
    return re.sub(r"(?<=×\s10)\^(-?\d+)", lambda found: found[1].translate(_SUPERSCRIPTS), text)


def short(text: str) -> str:
    """A prior in words, with the usual scales such as √2/2 as papers give them."""
    return re.sub(r"\d[\d.]*\d", lambda number: _CONSTANTS.get(number[0], number[0]), text)


def without_zeros(text: str) -> str:
    return re.sub(r"(?<![\d,])0(?=\.\d)", "", text)


def factor(log: float, se: float = 0.0, most_digits: int = 4) -> str:
    """A Bayes factor from its log, with no more digits than the log's error `se` supports."""
    if not math.isfinite(log):
        return MISSING if math.isnan(log) else "∞" if log > 0 else "0"
    if log == 0 and not se:
        return "1"
    spread = float(power_of_ten(log)[0]) * max(se, abs(log) * 1e-15, 1e-15)
    digits = min(max(1 + math.floor(-math.log10(spread)), 2), most_digits)
    mantissa, exponent = power_of_ten(log, digits)
    if -4 < exponent < min(digits + 2, 6):
        return f"{float(mantissa) * 10.0**exponent:,.{max(digits - 1 - exponent, 0)}f}"
    return f"{mantissa}\u00a0×\u00a010^{exponent}"


def error(se: float) -> str:
    """The error of a log Bayes factor as a percentage of the Bayes factor."""
    if math.isnan(se):
        return MISSING
    return "<0.001%" if se < 1e-5 else f"±{float(f'{100 * se:.2g}'):g}%"


def probability(value: float, certain: bool = False) -> str:
    """A probability that reads as 0 or 1 only if it is `certain`, and not through rounding."""
    if math.isnan(value):
        return MISSING
    if certain and value in (0, 1):
        return f"{value:.0f}"
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else f"{value:.3f}"


def prior_probability(value: float) -> str:
    """Among many models a prior probability is tiny, and still explains their ranking."""
    if 0 < value < 0.01:
        return factor(math.log(value), most_digits=2)
    return probability(value, certain=True)


def count(value: float) -> str:
    """A count or degrees of freedom, which need not be whole."""
    return MISSING if math.isnan(value) else f"{value:,.2f}".rstrip("0").rstrip(".")


def estimate(value: float, sd: float) -> str:
    """An estimate, down to the second significant digit of its posterior standard deviation."""
    if not math.isfinite(value):
        return MISSING
    if not 0 < sd < math.inf:
        return f"{value:.6g}"
    decimals = 1 - math.floor(math.log10(sd))
    if -5 < decimals < 8:
        return f"{round(value, decimals):z,.{max(decimals, 0)}f}"
    digits = decimals + math.floor(math.log10(max(abs(value), sd)))
    return f"{value:.{min(max(digits, 1), 16)}e}"


def classical(test: Classical) -> str:
    """A classical test as APA style reports it."""
    degrees = f"({', '.join(count(df).replace(',', '') for df in test.df)})" if test.df else ""
    statistic = f"{test.statistic:.2f}" if test.df else f"{test.statistic:.6g}"
    return f"{test.symbol}{degrees} = {statistic}, {p_value(test.p_value)}"


def p_value(value: float) -> str:
    return "p\u00a0<\u00a0.001" if value < 0.001 else without_zeros(f"p\u00a0=\u00a0{value:.3f}")
