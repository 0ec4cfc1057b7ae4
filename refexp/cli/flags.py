"""A subcommand: its absl flags, its help, and the function that does the work."""

import collections
import dataclasses
import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from absl import flags

from refexp_core.errors import InputError

_OVERRIDE = "--config."


class UsageError(InputError):
    """The command line itself is wrong."""


class Flag(NamedTuple):
    name: str
    value: str  # what the help shows after "="
    help: str
    required: bool = False
    repeated: bool = False


WORKDIR = Flag("workdir", "RUN", "The run's folder.", required=True)
MODEL = Flag("workdir", "RUN", "The run's folder; by default the bundled model.")
CHECKPOINT = Flag("checkpoint", "WHICH", "best (the default), latest or a step.")
CODE = Flag(
    "code",
    "FILE.py",
    "A file of yours that registers a model, a dataset or an encoder. It is run first.",
    repeated=True,
)


@dataclasses.dataclass(frozen=True)
class Command:
    """`function` gets the flags that were given, by name. Its docstring is the command's help.

    It gets `--config.FIELD=VALUE` flags as `overrides` and other words as `words`, if it has
    such a parameter.
    """

    function: Callable[..., Any]
    flags: Sequence[Flag]

    @property
    def summary(self) -> str:
        return self.help().splitlines()[0]

    def help(self) -> str:
        lines = [inspect.getdoc(self.function) or "", "", "Flags:"]
        for flag in self.flags:
            usage = f"  --{flag.name}={flag.value}".ljust(25) + " "
            text = flag.help + (" Required." if flag.required else "")
            lines += textwrap.wrap(text, 100, initial_indent=usage, subsequent_indent=" " * 26)
        return "\n".join(lines)

    def run(self, arguments: Sequence[str]) -> Any:
        parameters = inspect.signature(self.function).parameters
        given: dict[str, Any] = {}
        if "overrides" in parameters:
            arguments, given["overrides"] = _take_overrides(arguments)
        values = flags.FlagValues()
        for flag in self.flags:
            flags.DEFINE_multi_string(flag.name, [], flag.help, flag_values=values)
        try:
            words = values(["refexp", *arguments])[1:]
        except flags.Error as error:
            is_field = "overrides" in parameters and "." in getattr(error, "flagname", "")
            hint = f"; fields are set as {_OVERRIDE}FIELD=VALUE" if is_field else ""
            raise UsageError(f"{error}{hint}") from None
        if "words" in parameters:
            given["words"] = words
        elif words:
            raise UsageError(
                f"unexpected argument {words[0]!r}; flags are written --name=value, "
                "with quotes around a value that has spaces"
            )
        for flag in self.flags:
            texts = values[flag.name].value or []
            if "" in texts:  # an unset shell variable, most likely
                raise UsageError(f"--{flag.name} is empty")
            if texts:
                given[flag.name] = texts if flag.repeated else _only(f"--{flag.name}", texts)
            elif flag.required:
                raise UsageError(f"--{flag.name}={flag.value} is required")
        for file in given.pop("code", ()):
            from refexp import registry  # imports JAX

            registry.run_file(file)
        return self.function(**given)


def _take_overrides(arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    others, overrides = [], collections.defaultdict(list)
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith(_OVERRIDE):
            others.append(argument)
            continue
        field, equals, value = argument.removeprefix(_OVERRIDE).partition("=")
        if not equals and (value := next(remaining, "--")).startswith("--"):
            raise UsageError(f"{argument} needs a value, as in {argument}=VALUE")
        overrides[field].append(value)
    return others, {field: _only(_OVERRIDE + field, texts) for field, texts in overrides.items()}


def _only(flag: str, texts: Sequence[str]) -> str:
    if len(set(texts)) > 1:
        given = ", ".join(map(repr, texts))
        raise UsageError(f"{flag} takes one value, but is given more than once: {given}")
    return texts[0]
