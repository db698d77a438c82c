"""The token, from the form and from the URL."""

from urllib.parse import quote, quote_plus

import pytest
from web.page_driver import SMALL_LANDSCAPE, wait_for_text, wait_for_video

TOKEN = "100% sûr: a+b/c=d & #e"


@pytest.fixture
def start_operator(unstarted_robot, monkeypatch):
    def start_operator(token):
        monkeypatch.setenv("STCT_OPERATOR_TOKEN", token)
        unstarted_robot.start_operator()
        return unstarted_robot.url

    return start_operator


def test_wrong_token_is_reported_at_the_field(start_operator, open_page):
    url = start_operator(TOKEN)
    page = open_page(url, **SMALL_LANDSCAPE)
    page.locator("#token").wait_for()
    assert page.inner_text("#token-error") == ""

    for wrong_token in ("wrong", " ", "x" * 5000):
        page.fill("#token", wrong_token)
        assert page.inner_text("#token-error") == ""
        page.keyboard.press("Enter")
        wait_for_text(page, "login #token-error", "token is wrong")
        assert page.get_attribute("#token", "aria-invalid") == "true"
        assert page.evaluate("document.activeElement.id") == "token"
    wait_for_text(open_page(f"{url}#token=%E0%A4%A"), "token-error", "token is wrong")

    page.fill("#token", TOKEN)
    page.keyboard.press("Enter")
    wait_for_video(page)
    assert page.is_hidden("#login")


@pytest.mark.parametrize("token", [TOKEN, "literal%20escape+0123456789"])
def test_token_in_the_url_is_accepted_in_any_encoding(start_operator, open_page, token):
    url = start_operator(token)
    for text in (token, quote(token, safe=""), quote_plus(token)):
        page = open_page(f"{url}#token={text}")
        wait_for_video(page)
        assert page.url == url
        page.reload()
        wait_for_video(page)
        page.close()
