"""Pointer actions in the Review view whose target moves, is replaced or is out of view."""

import pytest
from playwright.sync_api import expect
from test_studio_interaction import (  # noqa: F401 (fixtures)
    browser_page,
    media_directory,
    open_review,
    page,
    read_samples,
    read_saved_signs,
    served,
)

pytestmark = pytest.mark.xdist_group("review_pointer")
SPANS = [(1, 1.5), (1.6, 2.2), (20, 21)]


def test_keys_do_not_edit_a_gloss_that_was_scrolled_out_of_view(page, served):  # noqa: F811
    open_review(page, served, SPANS)
    page.locator("#sign-0").click()
    for key in ("Delete", "a"):
        page.locator("#timeline").evaluate("(timeline) => (timeline.scrollLeft = 2400)")
        page.keyboard.press(key)
        expect(page.locator("#sign-0")).to_be_in_viewport()
        assert list(read_saved_signs(page, served).values()) == SPANS
    page.keyboard.press("Delete")
    assert list(read_saved_signs(page, served)) == ["G1", "G2"]


def test_double_click_edits_a_gloss_and_the_next_click_is_not_lost(page, served):  # noqa: F811
    open_review(page, served, SPANS)
    page.locator("#sign-1").dblclick(delay=30)
    expect(page.locator("#gloss")).to_be_focused(timeout=5000)
    page.keyboard.type("NEW")
    page.locator("#add-sentence").click(delay=30)
    expect(page.locator("#added")).to_contain_text("Added", timeout=20_000)
    assert [sample.glosses for sample in read_samples(served)] == [("G0", "NEW")]
