"""Draws rows as an SVG: a bar for zcache and a dot for memcached, each as a multiple of Valkey."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, STEP = 760, 330, 50, 66, 18
AHEAD, BEHIND, MEMCACHED, GRID, INK = "#2f6fb5", "#c2452d", "#e69f00", "#dddddd", "#222222"


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(start, end, y, colour):
    place = f'x="{min(start, end):.0f}" y="{y - 10}" width="{max(1, abs(end - start)):.0f}"'
    return f'<rect {place} height="12" fill="{colour}"/>'


def dot(x, y):
    return f'<circle cx="{x:.0f}" cy="{y - 4}" r="4" fill="{MEMCACHED}" stroke="{INK}"/>'


def draw(rows, ours, valkeys, memcacheds):
    """Each side's figures are by the names of the rows. The scale is logarithmic."""
    lines = [
        (
            row.title,
            *(side.get(row.name, math.nan) / valkeys[row.name] for side in (ours, memcacheds)),
        )
        for row in rows
        if not math.isnan(ours[row.name])
    ]
    powers = [math.log2(ratio) for _, *ratios in lines for ratio in ratios if ratio > 0]
    least, most = math.floor(min([0, *powers])), math.ceil(max([1, *powers]))
    bottom = TOP + STEP * len(lines)

    def x_of(ratio):
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(ratio) - least) / (most - least)

    parts = [
        f'<rect width="{WIDTH}" height="{bottom}" fill="white"/>',
        text(10, 20, "Operations per second of server CPU, as a multiple of Valkey's"),
        bar(560, 580, 20, AHEAD) + text(586, 20, "zcache"),
        dot(660, 20) + text(670, 20, "memcached"),
    ]
    for power in range(least, most + 1):
        x, colour = x_of(2**power), GRID if power else INK
        parts.append(f'<path d="M{x:.0f} {TOP - 16}V{bottom - 10}" stroke="{colour}"/>')
        parts.append(text(x, TOP - 22, f"{2**power:g}x" if power else "Valkey", "middle"))
    for y, (title, ratio, memcached) in zip(range(TOP, bottom, STEP), lines, strict=True):
        parts.append(text(LEFT - 10, y, title, "end") + text(WIDTH - 8, y, f"{ratio:.2f}", "end"))
        parts.append(bar(x_of(1), x_of(ratio), y, AHEAD if ratio >= 1 else BEHIND))
        if memcached > 0:
            parts.append(dot(x_of(memcached), y))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([head, *parts, "</svg>\n"])
