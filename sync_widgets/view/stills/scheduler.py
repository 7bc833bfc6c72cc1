"""One turn of sw.Scheduler as a still image."""

from sync_widgets.view.columns import View
from sync_widgets.view.palette import CELL_COLOURS, LIGHT
from sync_widgets.view.stills.sheet import CODE_FONT, Sheet

_WIDTH, _TOP, _LINE, _ARRAY, _LANE = 920, 70, 18, 28, 40
_STATE, _NOW, _SERIAL, _CELLS = 520, 650, 790, 130  # left edges, and the width of a row of cells
_MOVE, _QUEUE = 150, 440
_LINE_COLOURS = {True: "#d0eaf9", False: "#f6dcc7"}  # by whether the thread can go on
_CODE_COLUMNS = 62


def draw_board(view: View, turn: View) -> Sheet:
    lines = [(part["file"], *line) for part in view["listing"] for line in part["lines"]]
    state = (1 + len(turn["arrays"])) * _ARRAY + len(turn["events"]) * _LINE
    lanes_top = _TOP + max(len(lines) * _LINE, state) + 30
    sheet = Sheet(_WIDTH, lanes_top + len(turn["lanes"]) * _LANE + 4)
    title, verdict = f"Be the scheduler: {view['title']}", view["verdict"]
    sheet.text(6, 14, sheet.shortened(title, _WIDTH - 12, 16, "bold"), 16, weight="bold")
    goal = f"{verdict['headline']} {verdict['text']}"
    sheet.box(6, 30, _WIDTH - 12, 26, fc=LIGHT.host)
    sheet.text(14, 43, sheet.shortened(goal, _WIDTH - 24))
    _source(sheet, lines, turn["lanes"])
    _state(sheet, turn)
    note = "A still picture: to play, run the notebook up to here."
    sheet.text(_WIDTH - 6, lanes_top - 13, note, color=LIGHT.muted, ha="right")
    sheet.text(6, lanes_top - 13, "What happens next?", 13, weight="bold")
    for row, lane in enumerate(turn["lanes"]):
        _lane(sheet, lane, lanes_top + row * _LANE)
    return sheet


def _source(sheet: Sheet, lines: list[tuple[str, int, str]], lanes: list[View]) -> None:
    for row, (file, number, text) in enumerate(lines):
        y = _TOP + (row + 0.5) * _LINE
        if here := [lane for lane in lanes if lane.get("at") == f"{file}:{number}"]:
            can_go = any("move" in lane for lane in here)
            sheet.box(6, y - _LINE / 2, _STATE - 20, _LINE, fc=_LINE_COLOURS[can_go])
            sheet.text(9, y, "▶" if can_go else "‖", 11)
        cut = text if len(text) <= _CODE_COLUMNS else f"{text[: _CODE_COLUMNS - 1]}…"
        sheet.text(40, y, str(number), family=CODE_FONT, color=LIGHT.muted, ha="right")
        sheet.text(48, y, cut, family=CODE_FONT)


def _state(sheet: Sheet, turn: View) -> None:
    y = _TOP + _LINE / 2
    for left, head in ((_STATE, "Arrays"), (_NOW, "now"), (_SERIAL, "serial result")):
        sheet.text(left, y, head, 13, weight="bold")
    for array in turn["arrays"]:
        y += _ARRAY
        name = array["name"] + f" ({array['memory']})" * bool(array["memory"])
        sheet.text(_STATE, y, sheet.shortened(name, _NOW - _STATE - 6))
        for left, cells in ((_NOW, array["cells"]), (_SERIAL, array["serial"] or ())):
            width = min(30, _CELLS / max(len(cells), 1))
            for place, (text, colour) in enumerate(cells):
                x, fill = (
                    left + place * width,
                    LIGHT.paper if colour is None else CELL_COLOURS[colour],
                )
                sheet.box(x, y - 10, width - 2, 20, fc=fill, ec=LIGHT.grid, linewidth=1)
                size = min(12, 12 * (width - 4) / sheet.text_width(text))
                sheet.text(x + width / 2 - 1, y, text, size, ha="center")
    for row, event in enumerate(turn["events"]):
        text = f"{'◆' if event['isDone'] else '◇'} {event['name']} {_plain(event['state'])}."
        sheet.text(_STATE, y + _ARRAY + row * _LINE, sheet.shortened(text, _WIDTH - _STATE))


def _lane(sheet: Sheet, lane: View, top: float) -> None:
    middle, move = top + _LANE / 2 - 1, lane.get("move")
    sheet.box(
        6, top, _WIDTH - 12, _LANE - 2, fc=LIGHT.host if lane["side"] == "host" else LIGHT.gpu
    )
    sheet.text(12, middle - 7, sheet.shortened(lane["name"], _MOVE - 16, 12, "bold"), weight="bold")
    sheet.text(12, middle + 8, lane["kind"], 11, color=LIGHT.muted)
    room = _QUEUE - _MOVE - 12
    if move:
        sheet.box(_MOVE, top + 4, room, _LANE - 10, fc=LIGHT.ink)
    label = sheet.shortened(move or _plain(lane["why"]), room - 12)
    sheet.text(_MOVE + 8, middle, label, color=LIGHT.paper if move else LIGHT.muted)
    left = float(_QUEUE)
    for chip in lane["chips"]:
        style, line = LIGHT.styles[chip["style"]], f"line {chip['line']}"
        width = max(sheet.text_width(chip["label"]), sheet.text_width(line, 10)) + 14
        if left + width > _WIDTH - 26:
            sheet.text(left, middle, "…")
            break
        edge = {"ec": style.edge, "linewidth": 1, "ls": "--" if style.pattern else "-"}
        sheet.box(left, top + 3, width, _LANE - 8, fc=style.fill, **edge)
        sheet.text(left + 7, middle - 6, chip["label"], color=style.text)
        sheet.text(left + 7, middle + 8, line, 10, color=style.text)
        left += width + 4


def _plain(text: str) -> str:
    return text.replace("`", "")
