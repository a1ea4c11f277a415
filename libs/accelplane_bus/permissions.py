"""The subjects that each service needs, for a NATS server to grant."""

from typing import Any, NamedTuple

from accelplane_bus import subjects
from accelplane_bus.messages import Topic
from accelplane_bus.topics import FUNCTIONS, INVENTORY, REGIONS


class Permissions(NamedTuple):
    publish: list[str]
    subscribe: list[str]


def _role(
    service: str, *, owns: list[Topic[Any]], reads: list[Topic[Any]], hears_events: bool = False
) -> Permissions:
    def states(topics: list[Topic[Any]]) -> list[str]:
        return [subjects.state(topic.name) for topic in topics]

    def questions(topics: list[Topic[Any]]) -> list[str]:
        return [subjects.ask(topic.name) + owner for topic in topics for owner in ("", ".*")]

    return Permissions(
        publish=[subjects.events_of(service), *states(owns), *questions(reads)],
        subscribe=[*states(reads), *questions(owns), *[subjects.EVENTS] * hears_events],
    )


PERMISSIONS = {
    "agent": _role("agent", owns=[INVENTORY], reads=[]),
    "webhook": _role("webhook", owns=[], reads=[FUNCTIONS, REGIONS]),
    "controller": _role(
        "controller", owns=[FUNCTIONS, REGIONS], reads=[INVENTORY], hears_events=True
    ),
}
