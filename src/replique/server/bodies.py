"""What requests' bodies share. Each is refused at its first fault, not after listing them all."""

from itertools import islice
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

T = TypeVar("T")
Many = Annotated[list[T], Field(fail_fast=True)]
Count = Annotated[int, Field(ge=1, le=16)]  # of replies
Temperature = Annotated[float, Field(ge=0, le=2)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _shortened(cls, body: Any) -> Any:
        """One field more than there are is enough to show an unknown one."""
        if not isinstance(body, dict) or len(body) <= len(cls.model_fields):
            return body
        unknown = islice((name for name in body if name not in cls.model_fields), 1)
        return {name: body[name] for name in (*cls.model_fields, *unknown) if name in body}
