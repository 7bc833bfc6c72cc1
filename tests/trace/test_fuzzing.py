"""Whatever is done to a real file, it is refused with a message or can be used in every way."""

import contextlib
import gzip
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sync_widgets as sw
from sync_widgets.trace import file_format
from tests.helpers.branches import must_reach, reached
from tests.helpers.files import ESCAPES, MARKUP, SAVED_TRACES, SCHEMA, damage, use_in_every_way
from tests.helpers.support import case_trace

FAULTY = (
    "TwoBlockingStreams",
    "BranchesOfOneGraph",
    "AtomicsAgainstPlainReader",
    "ArrayAsCondition",
)
TEXTS = [
    *(gzip.decompress(p.read_bytes()) for p in sorted(SAVED_TRACES.iterdir())),
    *(json.dumps(file_format.encode(case_trace(f"{n}.broken")._run)).encode() for n in FAULTY),
]
SMALL_TEXTS = [text for text in TEXTS if len(text) < 20_000]
REAL_TEXTS = st.integers(0, len(SMALL_TEXTS) - 1).map(SMALL_TEXTS.__getitem__)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing") / "run.json.gz"


def refuse_or_use(path, content):
    path.write_bytes(content)
    try:
        trace = sw.load(path)
    except sw.SyncWidgetsError as error:
        message = str(error)
    else:
        reached(used=True)
        return use_in_every_way(trace)
    reached(refused=True)
    assert str(path) in message
    assert message.isprintable()


def allowed_by(rule, random):
    """Small numbers hit other records, and the schema's own bounds are the most absurd."""
    if "$ref" in rule:
        rule = SCHEMA["definitions"][rule["$ref"].rpartition("/")[2]]
    match rule:
        case {"enum": choices}:
            return random.choice(choices)
        case {"type": "integer", "minimum": least, "maximum": most}:
            return random.choice([least, most, most - 1, 2**40, 1, 2, random.randint(1, 20)])
        case {"type": "array", "items": item}:
            length = rule.get("minItems") or random.randint(0, 3)
            return [allowed_by(item, random) for _ in range(length)]
        case {"type": "object", "properties": fields}:
            return {key: allowed_by(each, random) for key, each in fields.items()}
        case {"type": "boolean"}:
            return random.choice([True, False])
    return random.choice(["", MARKUP, ESCAPES, "\ud800"])


def records_of(document):
    rules = SCHEMA["properties"]
    yield document, {key: rules[key] for key in ("host_end", "watched", "notes", "exit_error")}
    yield document["provenance"], {"origin": rules["provenance"]["properties"]["origin"]}
    for key in ("ops", "threads", "streams", "events", "device_spans"):
        yield from ((record, rules[key]["items"]["properties"]) for record in document.get(key, ()))
    shared = {name: rule.get("properties") for name, rule in SCHEMA["definitions"].items()}
    yield from ((source, shared["source"]) for source in document.get("sources", ()))
    for key, name in (("accesses", "access"), ("stacks", "frame")):
        yield from ((each, shared[name]) for group in document.get(key, ()) for each in group)


@must_reach(used=3, refused=40)
@given(REAL_TEXTS, st.booleans(), st.data())
def test_changed_bytes(path, text, is_packed, data):
    content = gzip.compress(text, mtime=0) if is_packed else text
    start = data.draw(st.integers(0, len(content)))
    length = data.draw(st.sampled_from([0, 1, 20, len(content)]))
    patch = data.draw(st.binary(max_size=3))
    refuse_or_use(path, content[:start] + patch + content[start + length :])


@must_reach(used=15)
@settings(max_examples=40)
@given(REAL_TEXTS, st.randoms(use_true_random=True))
def test_a_changed_digit(path, text, random):
    """Other changes to its bytes seldom leave a file that can be read."""
    place = random.choice([digit.start() for digit in re.finditer(rb"\d", text)])
    digit = random.choice(b"0123456789".replace(text[place : place + 1], b""))
    refuse_or_use(path, text[:place] + bytes([digit]) + text[place + 1 :])


@must_reach(used=3, refused=40)
@given(REAL_TEXTS, st.data())
def test_a_value_of_any_type_anywhere(path, text, data):
    document = json.loads(text)
    damage(document, data)
    refuse_or_use(path, json.dumps(document).encode())


@must_reach(accepted_edit=1500, finding=30)
@settings(max_examples=200)
@given(REAL_TEXTS, st.randoms(use_true_random=True))
def test_many_edits_that_the_reader_accepts(text, random):
    for _ in range(20):
        document = json.loads(text)
        record, rules = random.choice(list(records_of(document)))
        key = random.choice(list(rules))
        record[key] = allowed_by(rules[key], random)
        if random.random() < 0.2:
            del record[random.choice(list(record))]
        with contextlib.suppress(sw.SyncWidgetsError):
            file_format.decode(document, "edited")
            text = json.dumps(document)
            reached(accepted_edit=True)
    trace = sw.Trace(file_format.decode(json.loads(text), "edited"))
    use_in_every_way(trace)
    reached(finding=trace.findings())
