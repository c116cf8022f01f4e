"""Colors, fonts and text measurement."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache

from matplotlib import font_manager, rc_context
from matplotlib.textpath import text_to_path

from grasame_dgl.observer import logger

# Okabe and Ito's palette, which is distinguishable under all common color vision deficiencies.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
EDGE_COLORS = {"r1": "#56B4E9", "r2": "#000000", "r3": "#009E73", "r4": "#E69F00", "r5": "#CC79A7"}
TEXT_COLOR = "#1A1A1A"
SECONDARY_COLOR = "#5F5F5F"
PANEL_COLOR = "#F5F5F5"
OUTLINE_COLOR = "#8C8C8C"
ENTITY_FILL_COLOR = "#DCEBF5"
FONT_FAMILY = "DejaVu Sans"
MIN_FONT_SIZE = 7.0

_MAX_REPORTED_GLYPHS = 12
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_RC_PARAMS = {
    "font.family": FONT_FAMILY,
    "font.size": 8,
    "text.parse_math": False,
    "text.usetex": False,
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
    "svg.hashsalt": "grasame",
    "pdf.fonttype": 42,
    "savefig.bbox": "standard",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def apply_plot_style() -> Iterator[None]:
    """Apply the project's matplotlib settings within a `with` block or a decorated function."""
    with rc_context(_RC_PARAMS), warnings.catch_warnings():  # type: ignore[arg-type]
        # matplotlib warns once per glyph; `warn_about_missing_glyphs` warns once per figure.
        warnings.filterwarnings("ignore", "Glyph .* missing|.*does not support .* natively")
        yield


def replace_control_characters(text: str) -> str:
    """Replace control characters, which XML cannot represent, with spaces."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def truncate_text(text: str, max_length: int) -> str:
    """Return printable `text` of at most `max_length` characters; "…" marks a truncation."""
    return replace_control_characters(
        text if len(text) <= max_length else text[: max_length - 1] + "…"
    )


def select_font_families(text: str) -> list[str]:
    """Return `FONT_FAMILY`, then an installed fallback for each character that it lacks."""
    fallbacks = filter(None, map(_find_font_family, sorted(set(text))))
    return list(dict.fromkeys([FONT_FAMILY, *fallbacks]))


def warn_about_missing_glyphs(texts: Iterable[str]) -> None:
    """Log one warning if `texts` contain characters that no installed font supports."""
    characters = sorted(set().union(*texts))
    if unsupported := [character for character in characters if not _find_font_family(character)]:
        logger.warning(
            "No installed font has glyphs for %s, so PNG and PDF show boxes. Install a font such "
            "as Noto, or use SVG or HTML, which preserve the text.",
            " ".join(unsupported[:_MAX_REPORTED_GLYPHS]),
        )


@lru_cache(maxsize=2**14)
def measure_text_width(text: str, font_size: float) -> float:
    """Return the rendered width of `text` in points."""
    font = font_manager.FontProperties(family=select_font_families(text), size=font_size)
    with warnings.catch_warnings(action="ignore"):
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def wrap_text(text: str, font_size: float, max_width: float) -> list[str]:
    """Split `text` into lines of at most `max_width` points, breaking overlong words."""

    def measure_line(words: list[str]) -> float:
        return sum(measure_text_width(word, font_size) + font_size / 3 for word in words)

    lines = [""]
    for word in replace_control_characters(text).split():
        if measure_text_width(word, font_size) > max_width:
            chunk_size = max(1, int(max_width / font_size))
            lines += (word[start : start + chunk_size] for start in range(0, len(word), chunk_size))
        elif measure_line([*lines[-1].split(), word]) > max_width:
            lines.append(word)
        else:
            lines[-1] = f"{lines[-1]} {word}".lstrip()
    return list(filter(None, lines))


@cache
def _find_font_family(character: str) -> str | None:
    """Return the first installed family with a glyph for `character`, preferring `FONT_FAMILY`."""
    font_paths = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if (font.weight, font.style, font.stretch) == (400, "normal", "normal")
        and "Last Resort" not in font.name
    }
    for family in sorted(font_paths, key=lambda name: (name != FONT_FAMILY, name)):
        if ord(character) in _load_code_points(font_paths[family]):
            return family
    return None


@cache
def _load_code_points(font_path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(font_path).get_charmap())
