"""The static site: the chapters, in both languages, and the manual. From the repository's root:

    sphinx-build -W -c docs/site . build/site

Each page keeps its path in the repository, so the same links work in both. The notebooks are shown
with their saved outputs, and are not run.
"""

import re
from pathlib import Path

from sphinx.search.en import SearchEnglish

project = html_title = "paddle_course"
extensions = ["myst_nb", "sphinx_copybutton", "sphinx-mathjax-offline"]

root_doc = "README"
include_patterns = ["README*.md", "CHANGELOG.md", "data/README.md", "docs/*.md", "notebooks/**"]
exclude_patterns = ["notebooks/sources/[0-9]*", "notebooks/sources/zh", "**/.ipynb_checkpoints"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
nb_execution_mode = "off"
nb_code_prompt_show = "The code that draws this · 绘图代码"
nb_code_prompt_hide = "Hide the code · 收起代码"

html_theme = "furo"
html_copy_source = html_show_copyright = html_use_index = False
html_search_language = "en+zh"
templates_path, html_static_path, html_css_files = ["templates"], ["static"], ["site.css"]
html_additional_pages = {"index": "index.html"}
SIDEBAR = ["brand", "language", "search", "scroll-start", "navigation", "scroll-end"]
html_sidebars = {"**": [f"sidebar/{part}.html" for part in SIDEBAR]}

# site.css hides the first or the last of these, by the language of the page.
CONTENTS = {
    "The course": "notebooks/README notebooks/[0-9]* docs/teachers docs/pitfalls",
    "The manual": "docs/install docs/commands docs/linear docs/housing docs/classify docs/mnist "
    "docs/yolo docs/word2vec docs/* data/README CHANGELOG",
    "课程": "notebooks/zh/README notebooks/zh/[0-9]* notebooks/zh/teachers",
}
NOT_IN_CONTENTS = re.compile(r"/solutions/|/sources/|^README\.zh$")  # other pages link to these
THEME_IN_CHINESE = {
    "Search": "搜索",
    "Next": "下一页",
    "Previous": "上一页",
    "On this page": "本页目录",
    "Back to top": "回到顶部",
}
TRANSLATIONS = {"README": "README.zh", "docs/teachers": "notebooks/zh/teachers"}


class SearchEnglishAndChinese(SearchEnglish):
    """Chinese has no spaces between words, so it is indexed by characters and by pairs of them.

    A query then finds the pages that have all its pairs, with no need for a dictionary.
    """

    lang = html_search_language
    js_splitter_code = Path(__file__).with_name("split_query.js").read_text("utf-8")

    def split(self, input: str) -> list[str]:
        words = re.findall(r"[一-鿿]|[^\W一-鿿]+", input)
        return words + re.findall(r"(?=([一-鿿]{2}))", input)


def add_contents(app, page, source):
    if page == root_doc:
        for caption, pages in CONTENTS.items():
            lines = ["```{toctree}", ":hidden:", ":glob:", f":caption: {caption}", *pages.split()]
            source[0] += "\n".join(["", *lines, "```", ""])
    elif NOT_IN_CONTENTS.search(page):
        source[0] = "---\norphan: true\n---\n" + source[0]


def add_language(app, page, template, context, doctree):
    """Tell the templates which language the page has, and which page is its translation."""
    pages = app.env.found_docs
    to_chinese = {own: own.replace("notebooks/", "notebooks/zh/") for own in pages} | TRANSLATIONS
    to_english = {chinese: own for own, chinese in to_chinese.items() if chinese != own}
    if page in to_english:
        context.update(language="zh-CN", translation=to_english[page])
        context["gettext"] = lambda text: THEME_IN_CHINESE.get(text, text)
    else:
        chinese = to_chinese.get(page)
        context["translation"] = chinese if chinese in pages - {page} else TRANSLATIONS[root_doc]


def setup(app):
    app.add_search_language(SearchEnglishAndChinese)
    app.connect("source-read", add_contents)
    app.connect("html-page-context", add_language)
