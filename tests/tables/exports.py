"""One small study, as each program that runs experiments would save it."""

import csv
import io
import json

PEOPLE = ["k3x9a1", "b7q2m8", "z5w4c6"]
# Each trial's chance and mask in percent, and its prize. The sure amount is 5.
TRIALS = [(p, mask, prize) for p, mask in [(25, 0), (50, 24), (50, 74)] for prize in (8, 25)]


def chose(person, trial):
    return int(trial[2] > 10 or (PEOPLE.index(person) == 1 and trial[1] == 24))


EXPECTED = [
    [(p - mask / 2) / 100, (p + mask / 2) / 100, prize, chose(person, (p, mask, prize))]
    for person in PEOPLE
    for p, mask, prize in TRIALS
]


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: 0 for record in records for key in record}))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def qualtrics():
    def row(number, person, status=0):
        about = {"StartDate": f"2020-01-0{number} 10:00:00", "Status": status, "Finished": 1}
        about |= {"IPAddress": f"192.0.2.{number}", "ResponseId": f"R_{person}{number}"}
        answers = {"c{}_m{}_r{}".format(*trial): 2 - chose(person, trial) for trial in TRIALS}
        return about | {"Q1": 1} | answers | {f"Q14_{k}": (k + number) % 5 + 1 for k in range(1, 9)}

    rows = [*(row(n, person) for n, person in enumerate(PEOPLE, 1)), row(4, PEOPLE[0], status=1)]
    questions = dict.fromkeys(rows[0], "Pick one") | {"ResponseId": "Response ID"}
    questions["Q1"] = "Consent\n\nRead; then sign.\nYou may stop; at any time.\nIt is; private."
    ids = {name: json.dumps({"ImportId": name}) for name in questions}
    return {"survey.csv": as_csv([questions, ids, *rows])}


def _otree(person):
    own = {"id_in_session": PEOPLE.index(person) + 1, "code": person, "label": "", "visited": 1}
    return {f"participant.{name}": value for name, value in own.items()} | {"session.code": "s"}


def _round(person, number, trial):
    own = {"id_in_group": 1, "payoff": 3, "prob": trial[0], "cover": trial[1], "amount": trial[2]}
    own["choice"] = ["sure", "urn"][chose(person, trial)]
    return {f"player.{k}": value for k, value in own.items()} | {"subsession.round_number": number}


def otree_app():
    rounds = [(who, n, trial) for who in PEOPLE for n, trial in enumerate(TRIALS, 1)]
    return {"urns_2020-01-01.csv": as_csv([_otree(own[0]) | _round(*own) for own in rounds])}


def otree_wide():
    def rounds(who):
        each = [(n, _round(who, n, trial)) for n, trial in enumerate(TRIALS, 1)]
        return {f"urns.{n}.{name}": value for n, own in each for name, value in own.items()}

    rows = [_otree(who) | rounds(who) | {"survey.1.player.age": 30} for who in PEOPLE]
    return {"all_apps_wide.csv": as_csv(rows)}


def psychopy():
    def run(who, trials):
        info = {"participant": who, "date": "2020-01-01_10h00", "psychopyVersion": "2023.1.3"}
        rows = [{"welcome.keys": "space", "welcome.rt": 1.5}]
        for n, trial in enumerate(trials):
            rows.append(dict(zip(["prob", "cover", "amount"], trial, strict=True)))
            rows[-1] |= {"trials.thisN": n, "key.keys": "jf"[chose(who, trial)], "key.rt": n + 0.5}
        return as_csv([row | info for row in rows])

    files = {f"{who}_urns.csv": run(who, TRIALS) for who in PEOPLE}
    return files | {"_urns.csv": run("", []), "_urns_1.csv": ""}


def _jspsych(who, trials):
    slower = ["", *PEOPLE].index(who)
    screens = [
        {"trial_type": "instructions", "view_history": [{"page_index": 0, "viewing_time": 9}]},
        {"trial_type": "survey-text", "response": {"age": "31"}},
        {"trial_type": "html-keyboard-response", "response": "y"},
    ]
    for trial in trials:
        screens.append(dict(zip(["prob", "cover", "amount"], trial, strict=True)))
        screens[-1] |= {"trial_type": "html-button-response", "response": 1 - chose(who, trial)}
    return json.dumps([own | {"trial_index": n, "rt": n + slower} for n, own in enumerate(screens)])


def jatos_text():
    runs = [*(_jspsych(who, TRIALS) for who in PEOPLE), _jspsych("", [])]
    return {"jatos_results.txt": "\n".join(runs)}


def jatos_archive():
    runs = [*(_jspsych(who, TRIALS) for who in PEOPLE), _jspsych("", [])]
    files = {f"study_result_{n}/comp-result_{n}/data.txt": run for n, run in enumerate(runs, 11)}
    return files | {"study_result_11/comp-result_9/data.txt": '{"age": 31}', "metadata.json": "{}"}


def ztree():
    def session(name, people):
        lines = [["globals", "Period", "NumPeriods"], ["globals", 1, 6]]
        for period, trial in enumerate(TRIALS, 1):
            lines.append(["subjects", "Period", "Subject", "Prob", "Cover", "Amount", "Decision"])
            for n, who in enumerate(people, 1):
                lines.append(["subjects", period, n, *trial, 2 - chose(who, trial)])
        lines += [["session", "Subject", "FinalProfit"], ["session", 1, 10]]
        return "".join("\t".join(map(str, [name, 1, *line, "\r\n"])) for line in lines)

    sessions = {"200101_0900": PEOPLE[:2], "200101_1100": PEOPLE[2:]}
    return {f"{name}.xls": session(name, people) for name, people in sessions.items()}
