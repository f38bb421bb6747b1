"""Shows a row's figures as a line for the terminal, or in its place in a Markdown page."""

import math

LINE = "{:<22} {:<52} {:>8} {:>8} {:>9} {:<6} {:>6}  {:<9} {}"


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


def row_cells(row, figures):
    ours, peers, *_ = figures
    target = row.target.text.replace(">=", "≥").replace("<=", "≤").replace("x", "×")
    return (
        f"`{row.name}`",
        row.title,
        *(with_unit(figure, row.unit) for figure in figures),
        f"{ours / peers:.2f}" if peers > 0 else "",
        target if row.target.is_met(ours, peers) else f"{target}: **missed**",
    )


def as_line(cells):
    return f"| {' | '.join(cells)} |"


def grid_cell(row, ours, peers):
    text = f"{ours / peers:.2f}×" if peers > 0 else shown(ours)
    return text if row.target.is_met(ours, peers) else f"**{text}**"


def cells_of(line):
    return [cell.strip() for cell in line.strip("|").split("|")]


def rewrite(page, rows, *sides):
    """Puts in the rows that were measured, and returns the names of those that have no place.

    Each side's figures are by the names of the rows. A table headed `row` has a line for each. One
    headed `feature` has a cell for each, whose line and column make its name.
    """
    left = {row.name: row for row in rows if not math.isnan(sides[0].get(row.name, math.nan))}
    lines = page.read_text().splitlines()
    head = [""]
    for number, line in enumerate(lines):
        cells = cells_of(line)
        name = cells[0].strip("`")
        if cells[0] in ("row", "feature"):
            head = cells
        elif head[0] == "row" and (row := left.pop(name, None)):
            columns = sides if "memcached" in head else sides[:2]
            lines[number] = as_line(row_cells(row, [side.get(name, math.nan) for side in columns]))
        elif head[0] == "feature":
            for column, heading in enumerate(head):
                if row := left.pop(f"{name}-{heading.lower()}", None):
                    cells[column] = grid_cell(row, *(side[row.name] for side in sides[:2]))
                    lines[number] = as_line(cells)
    page.write_text("\n".join(lines) + "\n")
    return list(left)
