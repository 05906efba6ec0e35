"""The refused pages that a failed run keeps."""

from tests.support.scripts import LIST, listing, query, script, start, tag, titled


def test_a_kept_page_has_its_secrets_masked(crawl, site, tmp_path):
    password, token = "open-sesame-9", "k3j5h2g7f9d1s8a6z4x0"
    wall = (
        f"<html><body><h1>Ei pääsyä</h1><p>{password}</p>"
        f"<form><input type=hidden name=csrf_token value={token}><img src=/captcha.png></form></body></html>"
    )
    site.pages = {f"/?password={password}": listing("ab", "/2"), "/2": wall}
    text = script(start("/", "list", query(password="$password")), LIST, inputs=tag("Input", Name="password"))
    done = crawl(text, f"password={password}", WNDL_REFUSED_DIR=tmp_path / "refused", RETRY_TIMES=0)
    done.gives(titled("ab"), 3)
    kept = (tmp_path / "refused" / "1-list.html").read_text("utf-8")
    assert "Ei pääsyä" in kept
    assert password not in kept
    assert token not in kept
