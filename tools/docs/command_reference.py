"""The command's own help as a page of the reference."""

import re
import subprocess


def command_page(binary: str) -> str:
    def help_of(*command: str) -> str:
        return subprocess.run([binary, *command, "--help"], capture_output=True, text=True, check=True).stdout

    overview = help_of()
    parts = ["# The command", f"```\n{overview}```"]
    for name in re.findall(r"^  ([a-z-]+)  ", overview, re.MULTILINE):
        parts += [f"## isorand {name}", f"```\n{help_of(name)}```"]
    return "\n\n".join(parts) + "\n"
