import re

import pytest

import fairline
from scenes import CROWD, ROOT

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs" / "sql.md").read_text(encoding="utf-8")
RECIPES = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    db = tmp_path_factory.mktemp("demo") / "demo.duckdb"
    fairline.replay(sorted((ROOT / "fixtures").glob("demo-*")), db)
    return db


def test_every_recipe_gives_rows(demo):
    assert len(RECIPES) >= 8
    for recipe in RECIPES:
        rows = fairline.sql(recipe, demo)
        assert all(column.count() for column in rows.drop("subject", "line", strict=False)), recipe


def test_every_recipe_gives_rows_with_one_alert_and_no_result(scene):
    scene.quote(0, CROWD, home=1.91, away=1.91).quote(0, "soft", home=2.15, away=1.72).replay()
    for recipe in RECIPES:
        assert scene.sql(recipe), recipe


@pytest.mark.parametrize("view", ["alerts", "ticks", "fair_prices", "events", "rejects"])
def test_the_documented_columns_are_the_real_ones(demo, view):
    section = PAGE.split(f"### `{view}`")[1].split("###")[0]
    first_cells = "".join(re.findall(r"^\|.*?\|", section, re.MULTILINE))
    documented = re.findall(r"`(\w+)`", first_cells or section)
    assert sorted(documented) == sorted(fairline.sql(f"DESCRIBE {view}", demo)["column_name"])
