"""Writing one LLVM function, in which every value is a 64-bit integer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

Part: TypeAlias = Any  # a Word, or an int that is known while compiling
CONSTANT = "constant"  # the tag of memory that does not change during a call


class Dead(Exception):
    """Control never gets past the code just written."""


def shown(part: Part) -> str:
    """A part as an LLVM operand."""
    if type(part) is Word:
        return part.name
    return str((int(part) + (1 << 63)) % (1 << 64) - (1 << 63))


def _binary(instruction: str) -> tuple[Any, Any]:
    def plain(a: Word, b: Part) -> Part:
        return a.code.value(f"{instruction} i64 {a.name}, {shown(b)}")

    def reflected(a: Word, b: Part) -> Part:
        return a.code.value(f"{instruction} i64 {shown(b)}, {a.name}")

    return plain, reflected


def _comparison(predicate: str) -> Callable[[Word, Part], Part]:
    return lambda a, b: a.code.compare(predicate, a, b)


class Word:
    """A register. Its operators write instructions that wrap, and its comparisons give 0 or 1."""

    __slots__ = ("bit", "code", "name")

    def __init__(self, code: Code, name: str) -> None:
        self.code = code
        self.name = name
        self.bit = ""  # the register of one bit that this was widened from, if it was

    def __str__(self) -> str:
        return self.name

    def __bool__(self) -> NoReturn:
        raise AssertionError("a register has no value while compiling")

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("sub")
    __mul__, __rmul__ = _binary("mul")
    __and__, __rand__ = _binary("and")
    __or__, __ror__ = _binary("or")
    __xor__, __rxor__ = _binary("xor")
    __lshift__, __rlshift__ = _binary("shl")
    __rshift__, __rrshift__ = _binary("ashr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("slt", "sle", "sgt", "sge"))


def known(part: Part) -> bool:
    return type(part) is not Word


@dataclass(eq=False)
class Block:
    name: str
    lines: list[str] = field(default_factory=list)


class Code:
    """The blocks of a function. `tags` numbers the kinds of memory: two kinds never overlap."""

    def __init__(self, tags: dict[str, int]) -> None:
        self._tags = tags
        self.size = 0
        self._slots: list[str] = []
        self.prologue = Block("")  # runs first, so what it computes may be used anywhere
        self.blocks: list[Block] = []
        self.here = self.block()

    def _fresh(self, prefix: str) -> str:
        self.size += 1
        return f"{prefix}{self.size}"

    def block(self) -> Block:
        self.blocks.append(Block(self._fresh("b")))
        return self.blocks[-1]

    def emit(self, line: str) -> None:
        self.here.lines.append(line)

    def value(self, line: str) -> Part:
        self.size += 1
        name = f"%v{self.size}"
        self.here.lines.append(f"{name} = {line}")
        return Word(self, name)

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Write in another block for a while."""
        before = self.here
        self.here = block
        try:
            yield
        finally:
            self.here = before

    def goto(self, block: Block) -> None:
        self.emit(f"br label %{block.name}")

    def _bit(self, condition: Part) -> Part:
        if type(condition) is Word and condition.bit:
            return condition.bit
        return self.value(f"icmp ne i64 {shown(condition)}, 0")

    def fork(self, condition: Part, *, likely: bool = False) -> tuple[Block, Block]:
        """End this block, and return the two that follow if the condition holds and if it does not."""
        bit = self._bit(condition)
        yes = self.block()
        no = self.block()
        weights = ", !prof !1" if likely else ""
        self.emit(f"br i1 {bit}, label %{yes.name}, label %{no.name}{weights}")
        return yes, no

    def usually(self, condition: Part, quick: Callable[[], Part], slow: Callable[[], Part]) -> Part:
        """`quick()` if the condition holds, and else `slow()`."""
        if known(condition):
            return quick() if condition else slow()
        result = self.slot()
        end = self.block()
        for block, make in zip(self.fork(condition, likely=True), (quick, slow), strict=True):
            self.here = block
            try:
                self.put(result, make())
            except Dead:
                continue
            self.goto(end)
        self.here = end
        return self.get(result)

    def repeat(self, count: Part, body: Callable[[Part], object]) -> None:
        """`for index in range(count)`."""
        place = self.slot()
        top = self.block()
        self.put(place, 0)
        self.goto(top)
        self.here = top
        index = self.get(place)
        self.here, end = self.fork(index < count)
        with suppress(Dead):
            body(index)
            self.put(place, index + 1)
            self.goto(top)
        self.here = end

    def compare(self, predicate: str, a: Part, b: Part) -> Part:
        return self.widened(self.value(f"icmp {predicate} i64 {shown(a)}, {shown(b)}"))

    def widened(self, bit: Word) -> Part:
        word = self.value(f"zext i1 {bit.name} to i64")
        word.bit = bit.name
        return word

    def eq(self, a: Part, b: Part) -> Part:
        return a == b if known(a) and known(b) else self.compare("eq", a, b)

    def ne(self, a: Part, b: Part) -> Part:
        return a != b if known(a) and known(b) else self.compare("ne", a, b)

    def below(self, a: Part, limit: Part) -> Part:
        """Whether `0 <= a < limit`, for a limit that is not negative."""
        return self.compare("ult", a, limit)

    def select(self, condition: Part, yes: Part, no: Part) -> Part:
        if known(condition) or shown(yes) == shown(no):
            return no if known(condition) and not condition else yes
        return self.value(f"select i1 {self._bit(condition)}, i64 {shown(yes)}, i64 {shown(no)}")

    def invoke(self, function: str, *arguments: Part) -> Part:
        return self.value(f"call i64 @{function}({', '.join(f'i64 {shown(a)}' for a in arguments)})")

    def overflowing(self, operation: str, a: Part, b: Part) -> tuple[Part, Part]:
        """The wrapped result of "add", "sub" or "mul", and whether it is exact."""
        pair = self.value(
            f"call {{i64, i1}} @llvm.s{operation}.with.overflow.i64(i64 {shown(a)}, i64 {shown(b)})"
        )
        wrapped = self.value(f"extractvalue {{i64, i1}} {pair.name}, 1")
        exact = self.widened(self.value(f"xor i1 {wrapped.name}, true"))
        return self.value(f"extractvalue {{i64, i1}} {pair.name}, 0"), exact

    def slot(self, words: int = 1) -> Part:
        """Room on the stack. The optimiser turns single words back into registers."""
        word = Word(self, self._fresh("%s"))
        self._slots.append(f"{word} = alloca i64, i32 {words}")
        return word

    def put(self, slot: Part, part: Part) -> None:
        self.emit(f"store i64 {shown(part)}, ptr {slot}")

    def get(self, slot: Part) -> Part:
        return self.value(f"load i64, ptr {slot}")

    def _pointer(self, address: Part, index: Part, size: int) -> Part:
        base = self.value(f"inttoptr i64 {shown(address)} to ptr")
        if known(index) and not index:
            return base
        return self.value(f"getelementptr i{8 * size}, ptr {base}, i64 {shown(index)}")

    def _metadata(self, tag: str | None) -> str:
        if not tag or tag == CONSTANT:
            return ", !invariant.load !0" if tag else ""
        return f", !tbaa !{self._tags.setdefault(tag, 4 + 2 * len(self._tags))}"

    def load(self, address: Part, index: Part, tag: str | None, size: int = 8, signed: bool = True) -> Part:
        pointer = self._pointer(address, index, size)
        word = self.value(f"load i{8 * size}, ptr {pointer}, align 1{self._metadata(tag)}")
        return word if size == 8 else self.value(f"{'s' if signed else 'z'}ext i{8 * size} {word} to i64")

    def store(self, address: Part, index: Part, part: Part, tag: str | None, size: int = 8) -> None:
        narrow = shown(part) if size == 8 else self.value(f"trunc i64 {shown(part)} to i{8 * size}")
        pointer = self._pointer(address, index, size)
        self.emit(f"store i{8 * size} {narrow}, ptr {pointer}, align 1{self._metadata(tag)}")

    def body_text(self) -> str:
        lines = ["{", *self._slots, *self.prologue.lines, f"br label %{self.blocks[0].name}"]
        for block in self.blocks:
            ended = block.lines and block.lines[-1].startswith(("br ", "ret "))
            lines += [f"{block.name}:", *block.lines, *([] if ended else ["unreachable"])]
        return "\n".join([*lines, "}"])


def metadata(tags: dict[str, int]) -> str:
    """The nodes that `Code` refers to by number."""
    lines = ["!0 = !{}", '!1 = !{!"branch_weights", i32 100000, i32 1}', '!2 = !{!"memory"}']
    for number in tags.values():
        lines.append(f'!{number - 1} = !{{!"kind {number}", !2, i64 0}}')
        lines.append(f"!{number} = !{{!{number - 1}, !{number - 1}, i64 0}}")
    return "\n".join(lines)
