"""The SQL recipes, read from the page that documents them."""

import re

from fairline.config.bundled import bundled


def recipes() -> list[dict[str, str]]:
    page = bundled("docs/sql.md").read_text(encoding="utf-8")
    found = re.findall(r"^([^\n]+?):?\n\n```sql\n(.*?)\n```", page, re.DOTALL | re.MULTILINE)
    return [{"title": title, "query": query} for title, query in found]
