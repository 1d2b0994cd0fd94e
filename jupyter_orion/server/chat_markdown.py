"""Prepares Markdown for Jupyter AI's chat, whose renderer takes any two `$` for maths and drops unknown tags."""

import re

# The panel's `prose.ts` tells code, maths and prose apart in the same way.
_PIECE = re.compile(
    r"""
      ^[ \t>]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)
    | (?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)
    | <(?:/?(?:br|sub|sup)\ ?/?|https?://[^\s<>]+)>
    | \$\$(?:(?!\n\n)[^$])+\$\$
    | (?<!\w)\$[^\s$`](?:[^$`\n]*[^\s$`\\])?\$(?!\w)
    | (?P<dollar>\\?\$)
    | \\.
    | (?P<tag><(?=[/A-Za-z]))
    """,
    re.MULTILINE | re.VERBOSE,
)


def for_jupyter_ai(markdown: str) -> str:
    """Escape each `$` that is not maths, and each `<` that would start a tag. Code is left as it is."""

    def escaped(piece: re.Match[str]) -> str:
        # Markdown takes one backslash, and MathJax the other.
        return r"\\$" if piece["dollar"] else "&lt;" if piece["tag"] else piece[0]

    return _PIECE.sub(escaped, markdown)
