"""The checks on a suite that need more than its text, made before anything runs and without torch."""

from functools import lru_cache

from draftaudit import plugins
from draftaudit.cases.mistakes import shown
from draftaudit.cases.proposals import PluginProposal
from draftaudit.cases.schema import Suite
from draftaudit.errors import BrokenPlugin, InputError
from draftaudit.toy import law
from draftaudit.verifiers import loading

_vet_law = lru_cache(maxsize=4096)(law.vet)  # pytest vets the whole suite for each of its cases


def vet_suite(suite: Suite, strict: bool = False) -> None:
    """Raise `InputError`, with the case's place, unless every adapter and plug-in is there and every law is
    well defined. A suite with no cases is refused too: it would pass whatever the verifier does.

    Unless `strict`, a broken plug-in is left to become the error of its own cases.
    """
    if not suite.cases:
        raise InputError(f"{suite.path}: this suite has no cases. List some under `cases`, or include them.")
    sound = set()
    for case in suite.cases:
        try:
            if case.verifier not in sound:
                loading.vet(case.verifier)
                sound.add(case.verifier)
            if isinstance(case.proposal, PluginProposal):
                plugins.resolve(plugins.PROPOSALS, case.proposal.kind)
            _vet_law(case)
        except InputError as error:
            if isinstance(error, BrokenPlugin) and not strict:
                continue
            place = suite.places.get(case.name, suite.path)
            raise InputError(f"{place}: case {shown(case.name)}: {error}") from None
