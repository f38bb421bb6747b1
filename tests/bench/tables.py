"""Shows a row's figures as a line for the terminal, or in its place in a Markdown page."""

import math
import re

LINE = "{:<22} {:<52} {:>8} {:>8} {:>9} {:<6} {:>6}  {:<9} {}"
ROW_START = re.compile(r"\| `([^`]+)` \|")


def shown(figure):
    if math.isnan(figure):
        return "-"
    if figure >= 1e6:
        return f"{figure / 1e6:.2f}M"
    if figure >= 1e4:
        return f"{figure / 1e3:.0f}k"
    return f"{round(figure, 0 if figure >= 1000 else 1):g}"


def print_line(*cells):
    print(LINE.format(*cells), flush=True)


def print_row(row, ours, peers, memcacheds=None):
    ratio = f"{ours / peers:.2f}x" if peers > 0 else "-"
    met = "-" if math.isnan(ours) else "yes" if row.target.is_met(ours, peers) else "NO"
    figures = shown(ours), shown(peers), "" if memcacheds is None else shown(memcacheds)
    print_line(row.name, row.title, *figures, row.unit, ratio, row.target.text, met)


def with_unit(figure, unit):
    if math.isnan(figure):
        return ""
    suffixes = {"/CPU-s": "", "": "", "/s": "/s", "x": "×"}
    return shown(figure) + suffixes.get(unit, f" {unit}")


def markdown_row(row, figures):
    ours, peers, *_ = figures
    target = row.target.text.replace(">=", "≥").replace("<=", "≤").replace("x", "×")
    cells = (
        f"`{row.name}`",
        row.title,
        *(with_unit(figure, row.unit) for figure in figures),
        f"{ours / peers:.2f}" if peers > 0 else "",
        target if row.target.is_met(ours, peers) else f"{target}: **missed**",
    )
    return f"| {' | '.join(cells)} |"


def rewrite(page, rows, *sides):
    """Replaces the lines of the rows that were measured, and returns the names that have none.

    Each side's figures are by the names of the rows. A table with no column for the last side
    leaves it out.
    """
    left = {row.name: row for row in rows if not math.isnan(sides[0].get(row.name, math.nan))}
    lines = page.read_text().splitlines()
    for number, line in enumerate(lines):
        if line.startswith("| row |"):
            columns = sides if "memcached" in line else sides[:-1]
        elif (start := ROW_START.match(line)) and (row := left.pop(start[1], None)):
            lines[number] = markdown_row(row, [side.get(row.name, math.nan) for side in columns])
    page.write_text("\n".join(lines) + "\n")
    return list(left)
