"""Write the Colab and Binder links for your repository into its README, with copies for Colab."""

import argparse
import sys
from pathlib import Path

from sync_widgets.cli.output import write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "url", metavar="URL", help="on GitHub; end it with /tree/BRANCH to choose the branch"
    )


def run(options: argparse.Namespace) -> int:
    from sync_widgets.course import links
    from sync_widgets.course.repository import repository_at

    clone = links.clone_around(Path.cwd())
    repository = repository_at(options.url, clone, links.default_branch(clone))
    changed = links.write_links(clone, repository)
    place = f"{repository.owner}/{repository.name}, branch {repository.branch}"
    if changed:
        message = f"The links now lead to {place}. Commit and push README.md and colab/."
    else:
        message = f"The links already lead to {place}."
    write(message, sys.stdout)
    return 0
