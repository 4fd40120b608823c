"""A terminal's text as a picture for the README."""

from __future__ import annotations

import io
from pathlib import Path

from rich.console import Console
from rich.text import Text

# Rich's own template would load a font from the web.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: Menlo, Consolas, monospace; font-size: {char_height}px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def save(text: str, file: Path) -> None:
    """`text` may have colours, as escapes."""
    console = Console(record=True, width=max(80, *map(len, Text.from_ansi(text).split())), file=io.StringIO())
    console.print(Text.from_ansi(text))
    file.write_text(console.export_svg(title="", code_format=TEMPLATE, unique_id="report"), encoding="utf-8")
