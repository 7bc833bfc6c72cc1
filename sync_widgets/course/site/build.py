"""Renders the lessons of a folder and its reference pages as static HTML."""

from collections.abc import Callable
from pathlib import Path

from sync_widgets.course import locations
from sync_widgets.course.site import output_folder
from sync_widgets.course.site.contents import INDEX, Entry, contents_of
from sync_widgets.course.site.lesson_blocks import Block, lesson_blocks
from sync_widgets.course.site.prose import Prose, code_colours
from sync_widgets.course.site.replaying import replayed
from sync_widgets.export.pages import page


def build_site(
    course: Path, folder: Path, title: str = "", warn: Callable[[str], object] = lambda _: None
) -> int:
    """Returns the number of pages. None is written until all are ready."""
    course = course.resolve()
    entries = contents_of(course, warn)
    urls = {entry.source: entry.url for entry in entries}
    prose = {entry: Prose(entry.source, course, urls, warn) for entry in entries}
    # A refusal should not wait for the lessons to run.
    output_folder.check_writable(folder, [INDEX, *(entry.name for entry in entries)])
    executed = replayed([entry for entry in entries if entry.is_lesson])
    pages = {INDEX: _index(course, title, prose)}
    for before, entry, after in zip([None, *entries], entries, [*entries[1:], None], strict=False):
        if entry.is_lesson:
            blocks = lesson_blocks(executed[entry], prose[entry])
        else:
            blocks = [Block("prose", prose[entry].html(entry.text))]
        pages[entry.name] = page(
            "lesson.html",
            title=entry.title,
            has_title=entry.has_title,
            has_widgets=entry.is_lesson,
            code_colours=code_colours(),
            blocks=blocks,
            before=before,
            after=after,
        )
    output_folder.write_pages(folder, pages)
    return len(pages)


def _index(course: Path, title: str, prose: dict[Entry, Prose]) -> bytes:
    is_ours = course == locations.LESSONS.resolve()
    return page(
        "index.html",
        title=title or ("CUDA synchronisation, on real timelines" if is_ours else "Lessons"),
        is_ours=is_ours,
        has_widgets=False,
        code_colours="",
        lessons=[(e, prose[e].without_links(e.question)) for e in prose if e.is_lesson],
        references=[entry for entry in prose if not entry.is_lesson],
    )
