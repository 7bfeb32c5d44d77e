"""Read the names in a checkpoint from its pickle's opcodes. Unpickling would run whatever code the file names."""

import pickletools
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yoloinject.console import shown
from yoloinject.errors import Refusal

MAX_BYTES = 20_000_000  # without the tensors; YOLO26x has about a fiftieth of this
CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
CONTAINERS = {"EMPTY_DICT": dict, "EMPTY_LIST": list, "EMPTY_TUPLE": list}


@dataclass(frozen=True)
class Name:
    """A class or function that the pickle refers to."""

    module: str
    name: str


@dataclass(eq=False)
class Instance:
    """What calling a name would have made."""

    of: Name
    items: dict[str, Any] = field(default_factory=dict)  # if it is a mapping
    state: Any = None


@dataclass(frozen=True)
class Contents:
    root: Any
    names: list[Name]
    instances: list[Instance]


def read_checkpoint(path: Path) -> Contents:
    try:
        with zipfile.ZipFile(path) as archive:
            [member] = (each for each in archive.infolist() if each.filename.endswith("/data.pkl"))
            if member.file_size > MAX_BYTES:
                cause = f"{shown(path)} holds more than {MAX_BYTES:,} bytes beside its weights"
                raise Refusal(cause, "Give the model's yaml instead.")
            return _Reader().read(archive.read(member))
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, RuntimeError) as error:
        cause = f"{shown(path)} is not a complete PyTorch checkpoint"
        raise Refusal(cause, "Copy or download it again, or give the model's yaml instead.") from error


class _Reader:
    """Follows the stack as pickle would, but calls nothing and imports nothing."""

    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[Any, Any] = {}
        self.names: list[Name] = []
        self.instances: list[Instance] = []

    def read(self, data: bytes) -> Contents:
        for opcode, argument, _ in pickletools.genops(data):
            code = opcode.name
            if code == "MARK":
                self.marks.append(len(self.stack))
            elif code.endswith("PUT") or code == "MEMOIZE":
                self.memo[len(self.memo) if argument is None else argument] = self.stack[-1]
            elif code.endswith("GET"):
                self.stack.append(self.memo[argument])
            elif code != "STOP":
                result = self._result(code, argument, self._operands(opcode))
                self.stack += [result for _ in opcode.stack_after]
        return Contents(self.stack[-1], self.names, self.instances)

    def _operands(self, opcode: pickletools.OpcodeInfo) -> list[Any]:
        before = opcode.stack_before
        if pickletools.markobject in before:
            start = self.marks.pop() - before.index(pickletools.markobject)
        else:
            start = len(self.stack) - len(before)
        operands, self.stack[start:] = self.stack[start:], []
        return operands

    def _result(self, code: str, argument: Any, operands: list[Any]) -> Any:
        if code in ("GLOBAL", "STACK_GLOBAL"):
            module, name = operands or argument.split(" ")
            self.names.append(Name(str(module), str(name)))
            return self.names[-1]
        if code in CONTAINERS:
            return CONTAINERS[code]()
        if code.startswith("TUPLE"):
            return operands
        if not operands:
            return CONSTANTS.get(code, argument)
        first, *rest = operands
        if code in ("REDUCE", "NEWOBJ", "NEWOBJ_EX") and isinstance(first, Name):
            self.instances.append(Instance(first))
            return self.instances[-1]
        if code == "BUILD" and isinstance(first, Instance):
            first.state = rest[0]
        elif code.startswith("APPEND") and isinstance(first, list):
            first += rest
        elif code.startswith("SETITEM"):
            pairs = zip(rest[::2], rest[1::2], strict=True)
            items_of(first).update((key, value) for key, value in pairs if isinstance(key, str))
        return first


def items_of(value: Any) -> dict[str, Any]:
    """Return the items of a dict or an OrderedDict, and none for anything else."""
    if isinstance(value, Instance):
        return value.items
    return value if isinstance(value, dict) else {}
