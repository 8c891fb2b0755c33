"""Declares the adapter for a function of the user's own. docs/own-kernel.md gives its signature."""

from draftaudit.cases.fields import Part
from draftaudit.verifiers.base import BaseAdapter


class Function(BaseAdapter):
    class Options(Part):
        function: str = "verify"
        """The name of the function in the file."""

    takes = "file"
    own_code = True
    implemented_by = f"{__name__}.calling:FunctionAdapter"
