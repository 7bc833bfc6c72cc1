"""A page that needs no kernel, opened with every other request refused."""

import contextlib


@contextlib.contextmanager
def saved_page(browser, url, within=None, **options):
    """Fails on any request that is not for `url` or `within`, and on any error in the console."""
    problems = []
    page = browser.new_page(**{"viewport": {"width": 1200, "height": 900}} | options)

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    page.route(lambda asked: not asked.startswith(within or url), refuse)
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda said: said.type == "error" and problems.append(said.text))
    page.goto(url)
    yield page
    page.close()
    assert problems == []


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")
