import re
import shlex

from support import ROOT

from tactile_tools.cli import build_parser
from tactile_tools.manual import node_reference
from tactile_tools.rig import load_rig

PAGES = {page: page.read_text() for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md"))}


def test_the_page_of_nodes_is_current():
    assert PAGES[ROOT / "docs" / "nodes.md"] == node_reference()


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / target).exists(), (page, target)
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", text):
            titles = re.findall(r"^#+ (.*)", (page.parent / (target or page)).read_text(), re.M)
            assert anchor in (re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles), (
                page,
                anchor,
            )


def test_documented_commands_parse_and_their_rigs_load():
    text = "\n".join(PAGES.values()).replace("\\\n", "")
    lines = re.findall(r"^(?:tactile|ros2 launch tactile_manipulation) (.*)$", text, re.MULTILINE)
    assert len(lines) > 20
    for words in (shlex.split(line, comments=True) for line in lines):
        overrides = dict(word.split(":=") for word in words if ":=" in word)
        if words[0].endswith(".launch.py"):
            load_rig(words[0].split(".")[0], overrides)
        elif words[0] == "run" and not words[1].endswith(".yaml"):
            load_rig(words[1], overrides)
        else:
            build_parser().parse_args([word for word in words if ":=" not in word])
