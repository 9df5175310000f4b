import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def build(source, out):
    command = [sys.executable, "-m", "sphinx", "-q", "-W", "-c", ROOT / "docs/site", source, out]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "html"
    outcome = build(ROOT, folder)
    assert outcome.returncode == 0, outcome.stderr
    return folder


@pytest.fixture
def page():
    """A browser that fails the test if a page asks for anything but the site's own files."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.context.set_offline(True)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
        page.on("pageerror", lambda error: problems.append(error.message))
        yield page
    assert set(problems) <= {"Failed to fetch"}  # search's excerpts, which only a server can give


def test_it_builds_with_every_chapter_in_both_languages(site):
    for source in ROOT.glob("notebooks/sources/[0-9]*.md"):
        for folder, language in (("notebooks", "en"), ("notebooks/zh", "zh-CN")):
            html = (site / folder / f"{source.stem}.html").read_text("utf-8")
            assert f'lang="{language}"' in html and "<img" in html


def test_a_broken_link_is_reported():
    Path("README.md").write_text("# Title\n\n[a](missing.md), [b](README.md#nowhere)\n")
    outcome = build(".", "site")
    assert outcome.returncode and "missing.md" in outcome.stderr and "nowhere" in outcome.stderr


def test_formulas_and_the_switch_of_language_work_offline(site, page):
    page.goto((site / "index.html").as_uri())
    page.locator(".sidebar-tree").get_by_text("4. Softmax").first.click()
    for other, title in (("中文", "多层感知机"), ("English", "perceptron")):
        page.locator("a.language", has_text=other).click()
        expect(page.locator("h1")).to_contain_text(title)
        expect(page.locator("mjx-container").first).to_be_visible()
        expect(page.locator(".math:not(:has(mjx-container)), mjx-merror")).to_have_count(0)


@pytest.mark.parametrize(
    ("query", "chapter"),
    [("strides", "5. Convolution"), ("随机梯度下降", "2. 线性回归"), ("Adam优化器", "6. 实验")],
)
def test_search_works_offline(site, page, query, chapter):
    page.goto(f"{(site / 'search.html').as_uri()}?q={query}")
    expect(page.locator("#search-results")).to_contain_text(chapter)
    expect(page.locator("#search-results")).not_to_contain_text("1. 张量")
