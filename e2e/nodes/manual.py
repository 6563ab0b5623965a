"""The shell commands that README.md and docs/install.md show, and what becomes of each."""

import re
import textwrap
from dataclasses import dataclass

from .cloud import HUB_HOST
from .rig import REGISTRY, ROOT

README = "README.md"
INSTALL = "docs/install.md"

# The beginnings of the commands that are not run here, each with the reason.
NOT_RUN = {
    "./dev ": "it builds and tests Berth, and is what runs these tests",
    "docker buildx build ": "there is no Docker engine; `images` runs the Dockerfile's last stage with buildah",
}

PLACEHOLDERS = {r"\bREGISTRY\b": REGISTRY, r"\b(HOST|(berth|hub)\.example\.com)(?=:\d)": HUB_HOST}


@dataclass(frozen=True)
class Command:
    heading: str
    text: str
    # What the page shows as its output, if anything.
    shown: str = ""

    @property
    def is_excused(self) -> bool:
        return self.text.startswith(tuple(NOT_RUN))

    def filled_in(self) -> str:
        text = self.text
        for placeholder, value in PLACEHOLDERS.items():
            text = re.sub(placeholder, value, text)
        return text


def commands_of_block(heading: str, block: str) -> list[Command]:
    lines = re.findall(r"(?:.*\\\n)*.*\n", block)
    if not block.startswith("$ "):
        return [Command(heading, line.strip()) for line in lines if line.strip() and not line.lstrip().startswith("#")]
    found: list[Command] = []
    for line in lines:
        if line.startswith("$ "):
            found.append(Command(heading, line[2:].strip()))
        else:
            found[-1] = Command(heading, found[-1].text, found[-1].shown + line)
    return found


def commands_in(markdown: str) -> list[Command]:
    """Every fenced block is taken for shell, unless it is marked as YAML, JSON or text."""
    heading = ""
    found = []
    for match in re.finditer(r"^#+ ([^\n]*)|^ *```(\w*)\n(.*?)^ *```", markdown, re.MULTILINE | re.DOTALL):
        if match[1]:
            heading = match[1]
        elif match[2] not in ("yaml", "json", "text"):
            found += commands_of_block(heading, textwrap.dedent(match[3]))
    return found


def commands_on(page: str) -> list[Command]:
    return commands_in((ROOT / page).read_text())


def readme_steps() -> list[Command]:
    return [each for each in commands_on(README) if not each.is_excused]


def install_steps() -> list[Command]:
    """Those under the numbered headings."""
    return [each for each in commands_on(INSTALL) if re.match(r"\d+\. ", each.heading) and not each.is_excused]


def embedded_home_steps() -> list[Command]:
    return [each for each in commands_on(INSTALL) if each.heading == "The embedded home" and not each.is_excused]
