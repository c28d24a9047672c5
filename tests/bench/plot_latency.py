#!/usr/bin/env python3
"""Turns the output of `socket_to_redis.py --rates ...` on standard input into an SVG plot."""
import json
import sys
from math import log10

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 400, 70, 690, 40, 345
COLOURS = ["#0b6bcb", "#c2410c", "#15803d"]


def place(rate, milliseconds):
    """From 100 to 10 million shares a second, and from 1 ms to 10 s."""
    return (round(LEFT + (RIGHT - LEFT) * (log10(rate) - 2) / 5, 1),
            round(BOTTOM - (BOTTOM - TOP) * log10(milliseconds) / 4, 1))


def text(x, y, words, anchor="middle", colour="#333"):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def axes():
    for power, label in enumerate(["100", "1,000", "10,000", "100,000", "1 M", "10 M"], 2):
        x, _ = place(10**power, 1)
        yield f'<path d="M{x} {TOP}V{BOTTOM}" stroke="#ddd"/>' + text(x, BOTTOM + 18, label)
    for power, label in enumerate(["1 ms", "10 ms", "100 ms", "1 s", "10 s"]):
        _, y = place(100, 10**power)
        yield f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>' + text(LEFT - 8, y + 4, label, "end")
    yield text(WIDTH / 2, HEIGHT - 12, "Shares offered a second")
    yield text(WIDTH / 2, 24, "Time to a reply: p99 (solid) and median (dashed)")


def curves(runs, colour):
    for key, dashes in [("p50_ms", "4 4"), ("p99_ms", "none")]:
        points = [place(run["offered"], run[key]) for run in runs]
        path = " ".join(f"{x},{y}" for x, y in points)
        yield (f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2" '
               f'stroke-dasharray="{dashes}"/>')
    yield from (f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in points)
    yield text(points[-1][0], points[-1][1] - 10, runs[0]["algo"], colour=colour)


def main():
    by_algo = {}
    for run in map(json.loads, sys.stdin):
        if run.get("offered"):
            by_algo.setdefault(run["algo"], []).append(run)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
          'font-family="sans-serif" font-size="13">')
    print('<rect width="100%" height="100%" fill="#fff"/>')
    print(*axes(), sep="\n")
    for runs, colour in zip(by_algo.values(), COLOURS):
        print(*curves(runs, colour), sep="\n")
    print("</svg>")


if __name__ == "__main__":
    main()
