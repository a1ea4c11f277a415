"""Deciding whether two answers differ only as intended.

A rule is `rule(case, ask, ours)`. It returns the answer that we should give, starting from
`ask(case)`, which is the reference's after the later rules. It may also ask about another input
that should mean the same. The result must equal our answer in full, so a rule excuses no more than
it predicts.
"""

import functools
import json
from collections import Counter

SHOWN = 10
ABSENT = "(absent)"


def amending(amend):
    """A rule made from `amend(case, answer, ours)`, which edits the answer in place."""

    @functools.wraps(amend)
    def rule(case, ask, ours):
        amend(case, answer := ask(case), ours)
        return answer

    return rule


def copied(value):
    return json.loads(json.dumps(value))


def differences(ours, expected, path=""):
    if isinstance(ours, list) and isinstance(expected, list) and len(ours) == len(expected):
        ours, expected = dict(enumerate(ours)), dict(enumerate(expected))
    if isinstance(ours, dict) and isinstance(expected, dict):
        for key in sorted(ours.keys() | expected.keys()):
            both = ours.get(key, ABSENT), expected.get(key, ABSENT)
            yield from differences(*both, f"{path}/{key}")
    elif ours != expected:
        yield f"{path}: ours {ours!r:.300}, expected {expected!r:.300}"


class Tally:
    def __init__(self, title, rules):
        self.title, self.rules = title, rules
        self.inputs = self.equal = 0
        self.needed = Counter()
        self.unexplained = []

    def judge(self, case, ours, reference):
        """`reference(case)` must give the same answer when it is asked again."""

        def expected(rules, case):
            if not rules:
                return copied(reference(case))
            return rules[0](case, functools.partial(expected, rules[1:]), ours)

        self.inputs += 1
        if ours == reference(case):
            self.equal += 1
        if found := list(differences(ours, expected(self.rules, case))):
            self.equal -= ours == reference(case)  # we share a fault of the reference
            self.unexplained.append((case, found))
        elif ours != reference(case):
            for rule in self.rules:
                others = [each for each in self.rules if each is not rule]
                self.needed[rule] += expected(others, case) != ours

    def report(self):
        explained = self.inputs - self.equal - len(self.unexplained)
        print(f"\n{self.title}: {self.inputs} inputs, {self.equal} equal, ", end="")
        print(f"{explained} explained, {len(self.unexplained)} unexplained\n")
        print("| Rule | Inputs that need it | Meaning |\n|---|---|---|")
        for rule in self.rules:
            print(f"| `{rule.__name__}` | {self.needed[rule]} | {rule.__doc__} |")
        by_places = {
            tuple(line.partition(": ")[0] for line in found): (case, found)
            for case, found in self.unexplained
        }
        for case, found in list(by_places.values())[:SHOWN]:
            print(f"\nUNEXPLAINED {case}", *found[:SHOWN], sep="\n    ")
