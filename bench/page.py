"""The generated blocks of a Markdown page. Each lies between two comments that name it."""


def with_block(page: str, name: str, markdown: str) -> str:
    opening, closing = f"<!-- bench: {name} -->\n", f"<!-- end: {name} -->"
    before, _, rest = page.partition(opening)
    _, closed, after = rest.partition(closing)
    if not closed:
        raise ValueError(f"the page has no block '{name}'")
    return f"{before}{opening}\n{markdown}\n\n{closing}{after}"
