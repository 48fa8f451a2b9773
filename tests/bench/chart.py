"""Draws docs/performance.svg from the rows of docs/performance.md that end in a ratio and goal."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
ROW = re.compile(r"^\| ([^|]+) \|[^|]+\| ([^|:]+):[^|]+\| ([\d,.]+) \| ([\d.]+)[^|]*\|$", re.M)
WIDTH, LEFT, RIGHT, TOP, STEP = 820, 380, 60, 50, 22
DECADES = 4


def x_of(ratio: float) -> float:
    return LEFT + max(math.log10(ratio), 0) / DECADES * (WIDTH - LEFT - RIGHT)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(y: int, title: str, ratio: float, goal: float) -> list[str]:
    colour = "#2a7ab9" if ratio >= goal else "#d9822b"
    return [
        text(LEFT - 8, y + 12, "end", title),
        f'<rect x="{LEFT}" y="{y}" width="{x_of(ratio) - LEFT:.0f}" height="15" fill="{colour}"/>',
        f'<path d="M{x_of(goal):.0f} {y - 2}v19" stroke="#111" stroke-width="2"/>',
        text(x_of(max(ratio, goal)) + 6, y + 12, "start", f"{ratio:,g}"),
    ]


def main() -> None:
    found = ROW.findall((DOCS / "performance.md").read_text())
    rows = [row for row in found if float(row[3]) >= 1]
    bottom = TOP + STEP * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 26, "middle", "Times better than the peer (log scale; | marks the goal)"),
    ]
    for ratio in (10**decade for decade in range(DECADES + 1)):
        parts.append(f'<path d="M{x_of(ratio):.0f} {TOP - 6}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x_of(ratio), bottom + 16, "middle", f"{ratio:,}"))
    for index, (what, peer, shown, goal) in enumerate(rows):
        title = f"{what.replace('`', '')} ({peer})"
        parts += bar(TOP + STEP * index, title, float(shown.replace(",", "")), float(goal))
    (DOCS / "performance.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
