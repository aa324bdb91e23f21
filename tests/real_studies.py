"""The public studies, each read with a layout alone."""

from pathlib import Path

from ambiguity_fit.tasks.reading import read
from ambiguity_fit.tasks.trials import Trials

LAYOUTS = Path(__file__).with_name("layouts")

STUDIES = {
    "korem-qualmod": "korem-qualmod/mon_clean.csv",
    "hbayesdm-cra": "hbayesdm-cra/cra_exampleData.txt",
    "vives-tutorial": "vives-tutorial/risk_amb_gambling.csv",
    "levy-medical-online": "levy-medical-online/phase1_monetary.csv",
    "levy-ptb-raw-mat": "levy-ptb-raw-mat/MDM_MON_2653.mat",
    "dvs-linked-lottery": "dvs-linked-lottery/exp1",
    "dvs-ambiguity": "dvs-linked-lottery/exp1",
    "dvs-ambiguity-urns": "dvs-linked-lottery/exp1",
    "howquez-forecasts": "howquez-forecasts/matching.csv",
    "howquez-events": "howquez-forecasts/matching.csv",
    "cpc18": "cpc18/trials.csv.gz",
    "holwerda-bisections": "holwerda-bisections",
    "bland-rosokha-urns": "bland-rosokha-urns/exp1_long.csv",
    "bland-rosokha-draws": "bland-rosokha-urns/exp1_long.csv",
}


def read_study(real_data: Path, name: str, as_choices: bool = False) -> Trials:
    """Read a study. With `as_choices`, the rows of its price lists stay separate."""
    layout = "hbayesdm" if name == "hbayesdm-cra" else LAYOUTS / f"{name}.toml"
    return read(real_data / STUDIES[name], layout, constants={"in_list": 0} if as_choices else {})
