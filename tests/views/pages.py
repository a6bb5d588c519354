"""Opening a page in the browser, and reading it."""

from contextlib import contextmanager

LINKS = ".stage:not([hidden]) .link:not(.below)"


@contextmanager
def opened(browser, address):
    """Every test also shows that the page makes no error and asks for no other file."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda own: own.url.split("#")[0] == address or faults.append(own.url))
    page.goto(address)
    yield page
    page.close()
    assert faults == []


def cells(page, table):
    """The texts of a table's body, by row."""
    return page.locator(f"{table} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
