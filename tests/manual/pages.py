import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """The language and the text of each code block."""
    return re.findall(r"^```(\w*)\n(.+?)^```", page.read_text("utf-8"), re.S | re.M)
