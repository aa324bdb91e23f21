"""Responses: from a prediction to a likelihood, and to random answers."""

from ambiguity_fit.model.responses.base import Response
from ambiguity_fit.model.responses.choice import Choice
from ambiguity_fit.model.responses.rating import Rating
from ambiguity_fit.model.responses.report import Report

RESPONSES: dict[str, Response] = {
    "ce": Rating(),
    "matching_p": Rating(),
    "choice": Choice(),
    "arm": Choice(),
    "report": Report(),
}
