"""A flame graph as a notebook shows it."""

import html
import re
from dataclasses import dataclass

TALLEST_PX = 640


@dataclass(frozen=True, repr=False)
class FlameGraph:
    """Shows itself in a cell, with zoom and search.  `svg` is what `pt2db export flamegraph` writes."""

    svg: str

    def __repr__(self) -> str:
        return "<flame graph: a notebook shows it, and .svg is its text>"

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        """In a frame of its own, where its script and styles cannot reach the notebook."""
        height = min(int(re.findall(r'height="(\d+)"', self.svg[:1000])[0]), TALLEST_PX)
        page = f'<!DOCTYPE html><style>body {{ margin: 0 }} body > svg {{ display: block }}</style>{self.svg}'
        return (f'<iframe title="Flame graph" sandbox="allow-scripts" style="width: 100%; height: {height}px; '
                f'border: 0" srcdoc="{html.escape(page)}"></iframe>')
