"""Draws the benchmark's times as bars."""

COLOURS = {"h5concat": "#0b6bcb", "cat": "#c3c9d1", "h5py loop": "#7b8594", "ph5concat": "#7b8594"}
WIDTH, BARS_START, LONGEST_BAR, ROW = 720, 180, 470, 20


def text(x, y, words, more=""):
    return f'<text x="{x:.0f}" y="{y + 12}"{more}>{words}</text>'


def draw(seconds):
    """`seconds` is by workload and then by program. Returns SVG."""
    longest = max((max(times.values()) for times in seconds.values()), default=1)
    shapes, y = [text(10, 8, "Seconds to merge; shorter is better")], 2 * ROW
    for workload, times in seconds.items():
        shapes.append(text(10, y, workload, ' font-weight="bold"'))
        for program in (name for name in COLOURS if name in times):
            length = LONGEST_BAR * times[program] / longest
            shapes += [
                text(BARS_START - 8, y, program, ' text-anchor="end"'),
                f'<rect x="{BARS_START}" y="{y}" width="{length:.1f}" height="{ROW - 5}" '
                f'fill="{COLOURS[program]}"/>',
                text(BARS_START + length + 6, y, f"{times[program]:.2f}"),
            ]
            y += ROW
        y += ROW // 2
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
            'font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
