"""The base of every set of options: checked on creation, with errors in the user's terms."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from foldwise.core.errors import InputError, unknown_name

# One name is accepted where a list of names is expected.
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda v: [v] if isinstance(v, str) else v, json_schema_input_type=list[str] | str
    ),
]


class CheckedOptions(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise self._explain(error) from None

    @classmethod
    def _explain(cls, error: ValidationError) -> InputError:
        # A misspelt option also leaves the right one missing; the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        option = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
        if fault["type"] == "extra_forbidden" and option in fault["loc"]:
            return unknown_name("option", option, cls.model_fields)
        if fault["type"] == "missing":
            return InputError(
                f"'{option}' is not given.", f"Add --{option}, or set it in the file."
            )
        reason = fault["msg"].removeprefix("Value error, ")
        if not option:
            cause, _, fix = reason.partition("; ")
            return InputError(f"The options do not fit: {cause}.", f"{fix[:1].upper()}{fix[1:]}.")
        return InputError(f"'{option}' cannot be {fault['input']!r:.80}.", f"{reason}.")
