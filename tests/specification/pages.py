import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {page.name: page.read_text("utf-8") for page in (ROOT / "docs" / "specification").glob("*.md")}
REQUIREMENTS = re.findall(r"^- \*\*([A-Z]+-[0-9]+)\*\* ", "\n".join(PAGES.values()), re.MULTILINE)
