"""MkDocs' hooks. They add pages from outside `docs/`, and turn the repository's links into the site's."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File
from pygments.formatters import HtmlFormatter

ROOT = Path(__file__).parents[1]
# From a path in the repository to its page in the site.
PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "LICENSE": "license.md"}
PAGES |= {"examples/README.md": "examples/index.md"}
PAGES |= {f"examples/{script.name}": f"examples/{script.stem}.md" for script in (ROOT / "examples").glob("*.py")}
SOURCES = {page: source for source, page in PAGES.items()}


def on_files(files, config):
    for source, page in PAGES.items():
        path = ROOT / source
        text = path.read_text(encoding="utf-8")
        if path.suffix != ".md":
            text = f"# {path.name}\n\n```{'python' if path.suffix == '.py' else 'text'}\n{text}```\n"
        files.append(File.generated(config, page, content=text))
    files.append(File.generated(config, "code.css", content=HtmlFormatter().get_style_defs(".codehilite")))
    return files


def on_page_markdown(markdown, page, **_):
    here = page.file.src_uri
    folder = posixpath.dirname(SOURCES.get(here, f"docs/{here}"))

    def moved(link):
        source = posixpath.normpath(posixpath.join(folder, link[0]))
        return posixpath.relpath(PAGES.get(source, source.removeprefix("docs/")), posixpath.dirname(here) or ".")

    return re.sub(r"(?<=\]\()(?!http)[^)#]+", moved, markdown)
