"""An SVG badge. It holds only words of our own."""

from __future__ import annotations

from ..model.report import Report

_LABEL = "corteza audit"
_CHARACTER_WIDTH = 6.3
_PADDING = 7


def render(report: Report) -> str:
    message, colour = _status(report)
    left, right = (round(len(text) * _CHARACTER_WIDTH) + 2 * _PADDING for text in (_LABEL, message))
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img" aria-label="{_LABEL}: {message}">
  <title>{_LABEL}: {message}</title>
  <clipPath id="round"><rect width="{left + right}" height="20" rx="3"/></clipPath>
  <g clip-path="url(#round)">
    <rect width="{left}" height="20" fill="#444c56"/>
    <rect x="{left}" width="{right}" height="20" fill="{colour}"/>
  </g>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
    <text x="{_PADDING}" y="14" textLength="{left - 2 * _PADDING}">{_LABEL}</text>
    <text x="{left + _PADDING}" y="14" textLength="{right - 2 * _PADDING}">{message}</text>
  </g>
</svg>
"""


def _status(report: Report) -> tuple[str, str]:
    """A gate can be green on less than conformance. The badge says when it is."""
    if report.verdict == "fail":
        return "failing", "#cf222e"
    if report.verdict == "inconclusive":
        return "not judged", "#6e7781"
    if known := sum(cause.excused is not None for cause in report.causes):
        return f"{'partial, ' * report.partial}{known} known to fail", "#9a6700"
    if report.partial or report.narrowed:
        return "partial", "#9a6700"
    return "conforms", "#1a7f37"
