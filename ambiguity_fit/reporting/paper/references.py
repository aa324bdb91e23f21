"""The sources that any methods paragraph may cite, and references as BibTeX."""

import re
import unicodedata
from collections.abc import Mapping

from ambiguity_fit.reporting.paper.formats import latex_text

# By their citation in the text. An agent declares its own in the same form.
SOURCES = {
    "Abril-Pla et al., 2023": "Abril-Pla, O., Andreani, V., Carroll, C., Dong, L., Fonnesbeck, C. "
    "J., Kochurov, M., Kumar, R., Lao, J., Luhmann, C. C., Martin, O. A., Osthege, M., Vieira, R., "
    "Wiecki, T., & Zinkov, R. (2023). PyMC: A modern, and comprehensive probabilistic programming "
    "framework in Python. PeerJ Computer Science, 9, e1516. https://doi.org/10.7717/peerj-cs.1516",
    "Hoffman & Gelman, 2014": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn Sampler: "
    "Adaptively setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning "
    "Research, 15(47), 1593-1623.",
    "Lewandowski et al., 2009": "Lewandowski, D., Kurowicka, D., & Joe, H. (2009). Generating "
    "random correlation matrices based on vines and extended onion method. Journal of Multivariate "
    "Analysis, 100(9), 1989-2001. https://doi.org/10.1016/j.jmva.2009.04.008",
    "Prelec, 1998": "Prelec, D. (1998). The probability weighting function. Econometrica, 66(3), "
    "497-527. https://doi.org/10.2307/2998573",
    "Seyboldt et al., 2026": "Seyboldt, A., Carlson, E. L., & Carpenter, B. (2026). "
    "Preconditioning Hamiltonian Monte Carlo by minimizing Fisher divergence. arXiv:2603.18845.",
    "Vehtari et al., 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. "
    "(2021). Rank-normalization, folding, and localization: An improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis, 16(2), 667-718. https://doi.org/10.1214/20-BA1221",
}

_AUTHOR = r"[^,&()]+, \w\.(?:[ -]\w\.)*"
# An article or an arXiv preprint in APA style.
_APA = re.compile(
    rf"(?P<author>{_AUTHOR}(?:,? (?:& )?{_AUTHOR})*) \((?P<year>\d{{4}})\)\. (?P<title>.+?[.?!]) "
    r"(?:arXiv:(?P<eprint>[\d.]+\d)|(?P<journal>[^.?!]+), (?P<volume>\d+)(?:\((?P<number>[^)]+)\))?"
    r", (?P<pages>\w+(?:[-\N{EN DASH}]\w+)?))\.(?: https://doi\.org/(?P<doi>[^\s{}]+))?"
)


def as_bibtex(references: Mapping[str, str]) -> str:
    """Write references as BibTeX. One that is not in APA style is kept whole, as a note."""
    entries: dict[str, str] = {}
    for citation, text in references.items():
        # Accents are dropped, and "Gilboa & Schmeidler, 1989" becomes gilboa1989.
        letters = unicodedata.normalize("NFKD", citation).encode("ascii", "ignore").decode()
        words = re.findall("[a-z0-9]+", letters.lower().replace("-", "")) or ["source"]
        key = words[0] + words[-1] * (len(words) > 1)
        while key in entries:
            key += "b"
        kind, fields = _fields(citation, text)
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        entries[key] = f"@{kind}{{{key},\n{lines}}}\n"
    return "\n".join(entries.values())


def _fields(citation: str, text: str) -> tuple[str, dict[str, str]]:
    if not (match := _APA.fullmatch(text)):
        return "misc", {"key": _text(citation), "note": _text(text)}
    found = {name: value for name, value in match.groupdict().items() if value}
    authors = (name.strip() for name in re.findall(_AUTHOR, found["author"]))
    fields = {name: _text(value) for name, value in found.items()}
    fields["author"] = " and ".join(map(_text, authors))
    # The inner braces keep the title's capitals in every style.
    fields["title"] = f"{{{_text(found['title'].removesuffix('.'))}}}"
    if "doi" in found:
        fields["doi"] = found["doi"]
    if "eprint" in found:
        return "misc", fields | {
            "archiveprefix": "arXiv",
            "howpublished": f"arXiv:{found['eprint']}",
        }
    return "article", fields | {"pages": re.sub("-+", "--", fields["pages"])}


def _text(text: str) -> str:
    """BibTeX counts braces even after a backslash, so they are written as commands."""
    return latex_text(text).replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")
