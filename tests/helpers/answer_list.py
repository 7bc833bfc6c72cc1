"""Lists the labelled answers in tests/data/answers/, and the lessons that they belong to."""

import importlib
import pkgutil

from tests.data.answers import Answer, course, manual, streams

COURSE = [
    importlib.import_module(module.name)
    for module in pkgutil.iter_modules(course.__path__, f"{course.__name__}.")
]
LESSONS = {module.lesson.name: module.lesson for module in COURSE}
ANSWERS = {
    f"{module.__name__.removeprefix('tests.data.answers.')}.{name}": value
    for module in (*COURSE, manual, streams)
    for name, value in vars(module).items()
    if isinstance(value, Answer)
}
