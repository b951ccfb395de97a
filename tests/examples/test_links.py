"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re

import pytest

from tests.support.cli import ROOT

PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if anchor and target.is_dir():
        target /= "README.md"
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    links = re.findall(r"\]\(([^):]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


@pytest.mark.parametrize("link", ["absent.md", "#absent", "examples#absent"])
def test_a_broken_link_is_noticed(link):
    assert not resolves(ROOT / "README.md", link)


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")}
