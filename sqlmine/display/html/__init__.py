"""A result as one web page that needs nothing but itself."""

import base64
import hashlib
import json
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sqlmine.base.text import printable
from sqlmine.columns.scales import Scale
from sqlmine.display import charts
from sqlmine.display.document import Listing, Paragraph, Section, SectionPart, count, counted, percent
from sqlmine.display.view import View
from sqlmine.model.models import Model
from sqlmine.wording.readers import without_options

LINK_NAMES = {
    "approximations": "Rows settled",
    "card": "Scorecard",
    "confusion": "On unseen rows",
    "errors": "On unseen rows",
    "groups": "Groups",
    "probabilities": "Probabilities",
    "selection": "Steps",
    "steps": "Words on slopes",
    "unknown": "Unknown values",
}
"""By their ids, short names for the sections whose titles are too long for a link."""
REMARK_SECTIONS = ("columns", "dropped", "notes")
"""In the listings of these, a row ends with sqlmine's own words."""


def page(view: View[Any]) -> str:
    """Write a result as a whole page."""
    style = _asset("page.css")
    script = _asset("page.js") + _asset("case.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment().get_template("page.html")
    written = template.render(
        view=view,
        model=view.model,
        answer=_for_readers(view.answer()),
        sections=[_for_readers(section) for section in (*view.page_findings(), *view.background())],
        link_names=LINK_NAMES,
        scales=_seen_scales(view.model),
        dialect=view.sql_dialect,
        style=style,
        script=script,
        script_digest=digest,
    )
    # In ASCII the page survives a shell that redirects it in another encoding than UTF-8.
    return written.encode("ascii", "xmlcharrefreplace").decode()


def fragment(section: Section) -> str:
    """Write a section for a notebook: with no script, and no style that reaches outside it."""
    return _environment().get_template("fragment.html").render(section=section)


def _for_readers(section: Section) -> Section:
    """A section without advice on options, since a page is sent to people who have no sqlmine."""
    parts: list[SectionPart] = []
    for part in section.parts:
        if isinstance(part, Paragraph):
            if text := without_options(part.text):
                parts.append(replace(part, text=text))
        elif isinstance(part, Listing) and section.id in REMARK_SECTIONS:
            rows = [
                replace(row, cells=[*row.cells[:-1], without_options(row.cells[-1])]) for row in part.rows
            ]
            parts.append(replace(part, rows=rows))
        else:
            parts.append(part)
    return replace(section, parts=parts)


def _seen_scales(model: Model) -> dict[str, Scale]:
    """The scales, with only the terms that occur in the table. Some algorithms place none."""
    scales = {}
    for column, scale in model.scales.items():
        if seen := tuple(placed for placed in scale.terms if placed.term.rows):
            scales[column] = replace(scale, terms=seen)
    return scales


def _asset(name: str) -> Markup:
    """The text of a style sheet or script.

    It must be ASCII: a character reference means nothing within <style> and <script>.
    """
    return Markup(files(__name__).joinpath(name).read_text(encoding="ascii"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=count,
        counted=counted,
        percent=percent,
        short=charts.short_number,
        json=json.dumps,
        css_text=_css_text,
    )
    environment.globals["charts"] = charts
    environment.tests["listing"] = lambda part: isinstance(part, Listing)
    return environment


def _css_text(text: str) -> str:
    """Escape text for between the quotes of a CSS string, so that nothing in it could end that."""
    return "".join(f"\\{ord(character):x} " for character in printable(text))


def _visible(value: object) -> object:
    """Write out control characters, which escaping leaves to vanish or to reorder the text around them."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
