"""The survey as an SVG chart: a strip for each algorithm, and a dot for each row at its ratio, on a log axis."""

import math
from html import escape

from bench.standing import OVER_EXACT, Standing

WIDTH, LEFT, RIGHT, TOP, BOTTOM, STRIP = 860, 130, 30, 78, 52, 38
RADIUS = 4
MET, MISSED, INK, FAINT = "#1f6fb2", "#d1571b", "#222", "#ddd"
TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


def text(x: float, y: float, words: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def dot(x: float, y: float, is_met: bool, title: str) -> str:
    """A miss differs by more than its colour: it is hollow."""
    paint = f'fill="{MET}" fill-opacity=".8"' if is_met else f'fill="#fff" stroke="{MISSED}" stroke-width="1.8"'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{RADIUS}" {paint}><title>{escape(title)}</title></circle>'


def lanes(places: list[float]) -> list[int]:
    """For ascending places, how far to move each dot off the strip's middle so that few overlap."""
    last = dict.fromkeys((0, -1, 1, -2, 2), -math.inf)
    chosen = []
    for x in places:
        lane = next((lane for lane in last if x - last[lane] >= 2 * RADIUS), min(last, key=last.__getitem__))
        last[lane] = x
        chosen.append(lane)
    return chosen


def chart(ranked: list[Standing]) -> str:
    strips: dict[str, list[Standing]] = {}
    for each in ranked:
        strips.setdefault("file to file" if each.row.via == "whole" else each.row.algorithm, []).append(each)
    low, high = min(ranked[0].exact.ratio, 1) / 1.3, max(ranked[-1].exact.ratio, OVER_EXACT) * 1.3
    floor = TOP + STRIP * len(strips)

    def place(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio / low) / math.log(high / low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {floor + BOTTOM}" width="{WIDTH}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 26, f"Trivet beside the fastest exact peer, on {len(ranked)} jobs", "start", ' font-size="17"'),
        dot(LEFT + RADIUS, 47, True, "Meets the aim"),
        text(LEFT + 14, 52, "At least twice as fast, and no slower than an inexact peer", "start"),
        dot(LEFT + 440, 47, False, "Misses the aim"),
        text(LEFT + 450, 52, "Short of that", "start"),
        text((LEFT + WIDTH - RIGHT) / 2, floor + 42, "Times faster (log scale)"),
    ]
    for tick in (tick for tick in TICKS if low <= tick <= high):
        pens: dict[float, str] = {1: f'stroke="{INK}"', OVER_EXACT: f'stroke="{INK}" stroke-dasharray="4 3"'}
        pen = pens.get(tick, f'stroke="{FAINT}"')
        parts += [f'<path d="M{place(tick):.1f} {TOP - 4}V{floor}" {pen}/>', text(place(tick), floor + 18, f"{tick:g}")]
    for number, (name, members) in enumerate(sorted(strips.items(), key=lambda strip: -len(strip[1]))):
        y, places = TOP + STRIP * (number + 0.5), [place(each.exact.ratio) for each in members]
        parts += [f'<path d="M{LEFT} {y:.0f}H{WIDTH - RIGHT}" stroke="{FAINT}"/>', text(LEFT - 10, y + 4, name, "end")]
        for each, x, lane in zip(members, places, lanes(places), strict=True):
            parts.append(dot(x, y + 1.6 * RADIUS * lane, each.meets_aim, each.row.work))
    return "\n".join([*parts, "</svg>", ""])
