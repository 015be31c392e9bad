import pytest
from polars.testing import assert_frame_equal

from fairline.access import reading
from fairline.analysis.explain import Explainer, explain
from scenes import CROWD

pytestmark = pytest.mark.slow


def test_an_engine_that_is_kept_explains_as_a_new_one_does(scene):
    scene.quote(0, CROWD, home=1.8, away=2.1).quote(5, CROWD, extra={"event_id": "g2"}, home=1.5, away=2.7).replay()
    explainer = Explainer()
    with reading(scene.db) as connection:
        for event in ("g1", "g2", "g1"):
            kept, new = explainer.explain(connection, event), explain(connection, event)
            assert_frame_equal(kept.drop("pooling"), new.drop("pooling"), check_exact=True)
