"""Draws a chart as a PNG that reads on a phone. It is CPU work: keep it off the event loop."""

import io
import textwrap
import warnings
from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np

from incidents.diagnosis.evidence import Chart, Line
from incidents.values.units import display_scale
from messages.markup.wording import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Slack shows the picture about 340 px wide on a phone, where 14 pt becomes 11 px.
_INCHES = (6.0, 4.0)
_ROW_INCHES = 0.3
_DPI = 130
_POINTS = 14
_COLOURS = ("#d1242f", "#0969da", "#8250df", "#57606a")
_INK = "#1f2328"
_MAX_MARKS = 3
_LEGEND_WIDTH = 44  # characters
_TICK_SECONDS = (10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400, 604800)


def draw(chart: Chart, timezone: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    with (
        matplotlib.rc_context({"font.size": _POINTS, "text.parse_math": False, "text.color": _INK}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=_INCHES, dpi=_DPI, layout="constrained")
        title = textwrap.fill(shorten(chart.title, 200), 42, max_lines=3, placeholder="…")
        figure.suptitle(title, x=0.02, ha="left", weight="bold", size=_POINTS + 1)
        axes = figure.add_subplot()
        lines = [line for line in chart.lines[: len(_COLOURS)] if line.times]
        _plot(axes, chart, lines)
        _time_axis(axes, lines, ZoneInfo(timezone))
        _mark(axes, chart)
        handles = [*axes.lines[: len(lines)], *axes.patches]
        labels = [_in_the_legend(line.label) for line in lines] + ["normal"] * len(axes.patches)
        pair = sum(max(map(len, half), default=0) for half in _halves(labels))
        columns = 3 if sum(map(len, labels[:3])) < 30 else 2 if pair <= _LEGEND_WIDTH else 1
        if columns == 1:  # so that a tall legend doesn't flatten the lines
            figure.set_figheight(_INCHES[1] + _ROW_INCHES * (len(labels) - 2))
        figure.legend(
            handles,
            labels,
            loc="outside lower left",
            ncols=columns,
            frameon=False,
            handlelength=1.2,
            columnspacing=1.2,
            handletextpad=0.5,
            borderpad=0.1,
        )
        png = io.BytesIO()
        figure.savefig(png, format="png")
    return png.getvalue()


def _in_the_legend(label: str) -> str:
    """A fleet's names often differ only at the end, so a long one loses its middle."""
    label, half = " ".join(label.split()), _LEGEND_WIDTH // 2
    return label if len(label) <= _LEGEND_WIDTH else f"{label[: half - 1]}…{label[-half:]}"


def _halves(labels: list[str]) -> tuple[list[str], list[str]]:
    """As a legend fills two columns."""
    return labels[: (len(labels) + 1) // 2], labels[(len(labels) + 1) // 2 :]


def _plot(axes: "Axes", chart: Chart, lines: list[Line]) -> None:
    values = [value for line in lines for value in line.values] + list(chart.normal or ())
    top = max(values, default=0)
    bottom = min(0, *values) if values else 0
    factor, suffix = display_scale(max(top, -bottom), chart.unit)
    for position, (line, colour) in enumerate(zip(lines, _COLOURS, strict=False)):
        times, heights = _broken_at_gaps(line)
        axes.plot(
            times,
            heights * factor,
            color=colour,
            linewidth=1.6 if position else 2.6,
            marker="o",
            markevery=None if len(times) < 15 else _lone(heights),
            markersize=8 if len(times) == 1 else 4,
            clip_on=False,
            zorder=10 - position,
        )
    span = (top - bottom) * factor or 1
    if chart.normal:
        low, high = (bound * factor for bound in chart.normal)
        # A range as narrow as a line would vanish behind it.
        margin = max(0, span * 0.05 - (high - low)) / 2
        axes.axhspan(low - margin, high + margin, color="#1a7f37", alpha=0.18, linewidth=0)
    # The space above the data is for the marks' labels.
    headroom = 0.06 + 0.13 * (len(chart.changes[-_MAX_MARKS:]) + bool(chart.onset))
    axes.set_ylim(bottom * factor - span * 0.04, bottom * factor + span * (1 + headroom))
    axes.locator_params(axis="y", nbins=5)
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,g}{suffix}")
    axes.grid(axis="y", color="#d0d7de", linewidth=0.8)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)


def _broken_at_gaps(line: Line) -> tuple[np.ndarray, np.ndarray]:
    """A line across missing data would claim values that nobody measured."""
    times, values = np.array(line.times), np.array(line.values)
    steps = np.diff(times)
    gaps = np.flatnonzero(steps > 4 * np.median(steps)) + 1 if len(steps) else np.array([], int)
    return np.insert(times, gaps, times[gaps]), np.insert(values, gaps, np.nan)


def _lone(heights: np.ndarray) -> list[int]:
    """Points with a gap on both sides, which no line passes through."""
    missing = np.isnan(np.pad(heights.astype(float), 1, constant_values=np.nan))
    return [int(index) for index in np.flatnonzero(missing[:-2] & missing[2:])]


def _time_axis(axes: "Axes", lines: list[Line], zone: ZoneInfo) -> None:
    start = min((line.times[0] for line in lines), default=0)
    end = max((line.times[-1] for line in lines), default=0)
    if start == end:
        start, end = start - 90, end + 30
    step = next((s for s in _TICK_SECONDS if (end - start) / s <= 4.5), _TICK_SECONDS[-1])
    last = datetime.fromtimestamp(end, zone)
    offset = last.utcoffset()
    shift = offset.total_seconds() if offset else 0
    ticks = np.arange(np.ceil((start + shift) / step) * step - shift, end, step)
    pattern = "%H:%M:%S" if step < 60 else "%H:%M" if step < 43200 else "%a %H:%M"
    pattern = "%b %d" if step >= 86400 else pattern
    axes.set_xticks(ticks, [datetime.fromtimestamp(tick, zone).strftime(pattern) for tick in ticks])
    axes.set_xlim(start, end + (end - start) * 0.02)
    name = last.tzname() or ""
    axes.set_xlabel(name if name.isalpha() else f"UTC{name}", loc="right", labelpad=1)


def _mark(axes: "Axes", chart: Chart) -> None:
    marks = [(change.at, change.label, "--") for change in chart.changes[-_MAX_MARKS:]]
    if chart.onset:
        marks.append((chart.onset, "onset", ":"))
    start, end = axes.get_xlim()
    visible = [mark for mark in sorted(marks) if start <= mark[0].timestamp() <= end]
    for row, (moment, label, dashes) in enumerate(visible):
        at = moment.timestamp()
        # A change's label goes before its line and the onset's after, where there is room.
        share = (at - start) / (end - start)
        to_the_left = share > (0.85 if label == "onset" else 0.4)
        axes.axvline(at, color=_INK, linestyle=dashes, linewidth=1.2)
        axes.annotate(
            shorten(label, 20),
            (at, 1),
            xycoords=("data", "axes fraction"),
            xytext=(-5 if to_the_left else 5, -2 - row * (_POINTS + 2)),
            textcoords="offset points",
            ha="right" if to_the_left else "left",
            va="top",
            size=_POINTS - 1,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.85},
            zorder=20,
        )
