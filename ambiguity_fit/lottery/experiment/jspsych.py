"""Where a study gets jsPsych: from a public host at a pinned version, or from the lab's copy."""

from pathlib import Path

from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike, read_json

VERSION = "8.3.0"
ADDRESS = f"https://unpkg.com/jspsych@{VERSION}/"
# Each file of the npm package, and the hash that a browser holds it to.
FILES = {
    "script": (
        "dist/index.browser.min.js",
        "sha384-PPMNzYQfqrWFhrOxhpwxXmKK+LDH//fBCLsvA/JIRHOfiuOcZ2j8wJhqo87V4R4B",
    ),
    "style": (
        "css/jspsych.css",
        "sha384-+gGUkbtw2BJWSroKW2jzIEXGe7KxdycJ0Bo+CqzpIOSBHOYEHHRWETaV+v2mpdWX",
    ),
}


def jspsych_files(folder: PathLike | None) -> tuple[dict[str, dict[str, str]], dict[str, bytes]]:
    """Return how the page refers to the script and the style, and any files to put beside it."""
    if folder is None:
        links = {k: {"url": ADDRESS + name, "hash": digest} for k, (name, digest) in FILES.items()}
        return links, {}
    how = f"Run `npm install jspsych@{VERSION}`, and give --jspsych node_modules/jspsych."
    places = (Path(folder, inner) for inner in ("", "jspsych", "node_modules/jspsych"))
    whole = (place for place in places if all((place / k).is_file() for k, _ in FILES.values()))
    if not (package := next(whole, None)):
        raise InputError(f"{folder} does not hold jsPsych's npm package. {how}")
    if not (version := str(read_json(package / "package.json").get("version"))).startswith("8."):
        raise InputError(f"{package} holds jsPsych {version}, and a study needs version 8. {how}")
    # A page that is opened as a file cannot check hashes.
    links = {kind: {"url": f"jspsych/{Path(name).name}"} for kind, (name, _) in FILES.items()}
    return links, {links[k]["url"]: (package / name).read_bytes() for k, (name, _) in FILES.items()}
