"""Users' text as ASCII that LaTeX sets with no package, under any engine."""

import unicodedata

CODE_POINT_MACRO = r'\providecommand{\dgcodepoint}[1]{\ifdefined\Umathcode\symbol{"#1}\else[U+#1]\fi}'
"""Sets a character that has no command: as itself under XeLaTeX and LuaLaTeX, and under pdfLaTeX by its number."""

_TEXT = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # At the start of a row, these would be read as part of the line break before them.
    **{character: f"{{{character}}}" for character in "[]*"},
    **dict.fromkeys("\t\n\r", " "),
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r"\texttt{\symbol{34}}",
    "–": "--",
    "—": "---",
    "‐": "-",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "Œ": r"\OE{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "ı": r"\i{}",
    "§": r"\S{}",
    "£": r"\pounds{}",
    "¡": "!`",
    "¿": "?`",
    "°": r"$^\circ$",
    "′": "$'$",
    "−": "$-$",
    "⁄": "/",
    # These Greek letters look like Latin ones, and so have no command.
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
}
_MATH = {
    "α": "alpha",
    "β": "beta",
    "γ": "gamma",
    "δ": "delta",
    "ε": "varepsilon",
    "ϵ": "epsilon",
    "ζ": "zeta",
    "η": "eta",
    "θ": "theta",
    "ϑ": "vartheta",
    "ι": "iota",
    "κ": "kappa",
    "λ": "lambda",
    "μ": "mu",
    "ν": "nu",
    "ξ": "xi",
    "π": "pi",
    "ρ": "rho",
    "σ": "sigma",
    "ς": "varsigma",
    "τ": "tau",
    "υ": "upsilon",
    "φ": "varphi",
    "ϕ": "phi",
    "χ": "chi",
    "ψ": "psi",
    "ω": "omega",
    "Γ": "Gamma",
    "Δ": "Delta",
    "∆": "Delta",
    "Θ": "Theta",
    "Λ": "Lambda",
    "Ξ": "Xi",
    "Π": "Pi",
    "Σ": "Sigma",
    "Υ": "Upsilon",
    "Φ": "Phi",
    "Ψ": "Psi",
    "Ω": "Omega",
    "±": "pm",
    "×": "times",
    "÷": "div",
    "·": "cdot",
    "⋅": "cdot",
    "•": "bullet",
    "∗": "ast",
    "√": "surd",
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "≈": "approx",
    "∼": "sim",
    "∝": "propto",
    "∈": "in",
    "∞": "infty",
    "→": "rightarrow",
    "←": "leftarrow",
    "↔": "leftrightarrow",
    "↑": "uparrow",
    "↓": "downarrow",
    "∇": "nabla",
    "∂": "partial",
    "ℓ": "ell",
    "†": "dagger",
    "‡": "ddagger",
}
# The command for each combining mark.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
_MATH_ACCENTS = {
    "\u0301": "acute",
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0307": "dot",
    "\u0308": "ddot",
}
_RAISED_OR_LOWERED = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def escaped(text: str) -> str:
    """The LaTeX that prints this text."""
    pieces: list[str] = []
    for character in unicodedata.normalize("NFC", text):
        if character in _ACCENTS and pieces:  # Unicode has no single character for this letter with this accent.
            pieces[-1] = _accented(pieces[-1], character)
        else:
            pieces.append(_escaped_character(character))
    return "".join(pieces)


def _escaped_character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if character in _MATH:
        return f"$\\{_MATH[character]}$"
    if character.isascii():
        return character
    parts = unicodedata.normalize("NFKD", character)
    if parts == character or not all(map(_has_command, parts)):
        return rf"\dgcodepoint{{{ord(character):04X}}}"
    latex = _escaped_character(parts[0])
    for part in parts[1:]:
        latex = _accented(latex, part) if part in _ACCENTS else latex + _escaped_character(part)
    position = unicodedata.decomposition(character).partition(" ")[0]
    return f"{_RAISED_OR_LOWERED[position]}{{{latex}}}" if position in _RAISED_OR_LOWERED else latex


def _has_command(character: str) -> bool:
    return character.isascii() or character in _TEXT or character in _MATH or character in _ACCENTS


def _accented(letter: str, mark: str) -> str:
    """An accent on a letter that is LaTeX already. If the letter cannot carry it, it follows."""
    command = f"\\{_ACCENTS[mark]}"
    if len(letter) == 1 and letter.isalpha():
        return f"{command}{{{letter}}}"
    if mark in _MATH_ACCENTS and letter.startswith("$\\") and letter.endswith("$"):
        return f"$\\{_MATH_ACCENTS[mark]}{{{letter.strip('$')}}}$"
    return f"{letter}{command}{{}}"
