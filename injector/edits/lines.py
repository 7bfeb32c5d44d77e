"""Add and delete whole lines. A line end goes in front, so that a file without a final newline stays without one."""

from yoloinject.checkout.source import Source, Splice

BLANK_LINES = 2  # between a file's last definition and what we add after it


def after_line(source: Source, line: int, text: str) -> Splice:
    position = source.line_end(line)
    return Splice(position, position, f"\n{text}".replace("\n", source.newline(line)))


def at_end(source: Source, text: str) -> Splice:
    return after_line(source, len(source.lines), "\n" * BLANK_LINES + text)


def delete_lines(source: Source, first: int, last: int, blank_lines: int = 0) -> Splice:
    """Delete lines, with at most this many blank ones above them."""
    line = first
    while first - line < blank_lines and line > 2 and not source.lines[line - 2].rstrip("\r\n"):
        line -= 1
    return Splice(source.line_end(line - 1) if line > 1 else 0, source.line_end(last))


def delete_from_end(source: Source, ours: list[tuple[int, int]], doomed: list[tuple[int, int]]) -> list[Splice]:
    """Delete ranges of lines that `at_end` began. The blank lines above a run of ours go with the last to go."""
    runs: list[list[tuple[int, int]]] = []
    for first, last in sorted(ours):
        if not runs or runs[-1][-1][1] + 1 != first:
            runs.append([])
        runs[-1].append((first, last))
    emptied = [run[0] for run in runs if all(lines in doomed for lines in run)]
    return [delete_lines(source, *lines, BLANK_LINES if lines in emptied else 0) for lines in doomed]
