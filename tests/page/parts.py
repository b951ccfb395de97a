"""The parts of the page, found as a user of a screen reader would find them where that can be."""

from playwright.sync_api import expect

# It means 127.0.0.1, but browsers send no Sec-Fetch-Site to such a name over plain HTTP.
PLAIN_HOST = "proxy.test"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, name):
    page.get_by_role("radio", name=name, exact=True).check()


def go_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.locator("[aria-current=page]")).to_have_text(view)


def rows(page):
    return page.get_by_role("rowgroup").get_by_role("row")


def names(page):
    return rows(page).locator("bdi")


def selected(page):
    return page.get_by_role("row", selected=True)


def details(page):
    return page.get_by_role("complementary", name="Details")


def figure(page, label):
    return page.locator(".figures div").filter(has_text=label).locator("dd")


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_text()
