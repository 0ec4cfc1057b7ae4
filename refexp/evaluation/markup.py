"""HTML in which all text stays text, unless it is `Markup`."""

import base64
import html
from typing import Any


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, /, *children: Any, **attributes: Any) -> Markup:
    inner = "".join(c if isinstance(c, Markup) else html.escape(str(c)) for c in children)
    return Markup(f"{void(name, **attributes)}{inner}</{name}>")


def void(name: str, /, **attributes: Any) -> Markup:
    """An element without content. An attribute such as `class` is given as `class_`."""
    written = (f' {key.rstrip("_")}="{html.escape(str(x))}"' for key, x in attributes.items())
    return Markup(f"<{name}{''.join(written)}>")


def note(text: str) -> Markup:
    return tag("p", text, class_="note")


def jpeg_address(content: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()
