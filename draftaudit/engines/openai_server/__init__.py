"""Declares the adapter for a running OpenAI-compatible server of the checkpoints that `export` wrote."""

from typing import Annotated, Any

from pydantic import Field, JsonValue, field_validator

from draftaudit.cases.fields import Number, Part, Positive
from draftaudit.engines.openai_server.connection import api_address
from draftaudit.verifiers.base import FROM_OUTSIDE, BaseAdapter

_TRIAL_FIELDS = {"max_tokens", "model", "n", "prompt", "seed", "stream"}


class OpenaiServer(BaseAdapter):
    class Options(Part):
        url: str
        """Where the API begins, such as http://127.0.0.1:8080/v1."""
        model: str | None = None
        """The name to ask for. By default, the one that the server lists."""
        api_key_variable: str | None = None
        """The environment variable that holds the server's key, which no report then shows."""
        timeout: Annotated[Number, Field(gt=0, le=3600)] = 30
        """Seconds to wait for one reply."""
        concurrency: Annotated[Positive, Field(le=128)] = 4
        """Requests in flight, from each worker."""
        body: dict[str, JsonValue] = {}
        """Fields to set in every request. A null leaves one out."""

        @field_validator("url")
        @classmethod
        def _is_an_api(cls, url: str) -> str:
            return api_address(url)

        @field_validator("body")
        @classmethod
        def _leaves_the_trial_alone(cls, body: dict[str, Any]) -> dict[str, Any]:
            if taken := sorted(_TRIAL_FIELDS & set(body)):
                raise ValueError(f"draftaudit sets {' and '.join(taken)} itself")
            return body

    takes = "nothing"
    driver = FROM_OUTSIDE
    implemented_by = f"{__name__}.client:ServerClient"
