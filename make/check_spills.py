"""Fails if an innermost multiplying loop of an object keeps vector registers on the stack.

Usage: check_spills.py OBJDUMP OBJECT...   It reads x86-64 and AArch64.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

FUNCTION = re.compile(r"^[0-9a-f]+ <(.+)>:\n((?:.+\n)+)", re.MULTILINE)
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(.+)", re.MULTILINE)
BRANCH = re.compile(r"(?:j\w+|b|b\.\w+|[ct]bn?z)\s.*?\b([0-9a-f]+) <")
NEVER_GOES_ON = re.compile(r"(?:notrack )?(?:jmp|ret|ud2|b|br)(?:\s|$)")
MULTIPLY = re.compile(r"vfn?m(?:add|sub)\d+ps|vpmadd|vpdp|(?:fml[as]|[su]dot|smlal2?|smull2?)\s+v")
SETS_FRAME = re.compile(r"mov +%rsp,%rbp|(?:mov|add)\s+x29, sp")
VECTOR = re.compile(r"%[xyz]mm\d|\bq\d|\{v\d")

# A loop with fewer is no register tile, but a tail, which may pad its operand on the stack.
LEAST_MULTIPLIES = 3


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str

    @property
    def target(self) -> int | None:
        branch = BRANCH.match(self.text)
        return int(branch[1], 16) if branch else None


def predecessors_of(code: list[Instruction]) -> list[list[int]]:
    index_of = {instruction.address: index for index, instruction in enumerate(code)}
    predecessors: list[list[int]] = [[] for _ in code]
    reached = True
    for index, instruction in enumerate(code):
        # Padding after a jump must not look like a second way into a loop.
        reached = reached or not re.search(r"\bnop|xchg +%ax,%ax", instruction.text)
        if (target := instruction.target) in index_of:
            predecessors[index_of[target]].append(index)
        if NEVER_GOES_ON.match(instruction.text):
            reached = False
        elif reached and index + 1 < len(code):
            predecessors[index + 1].append(index)
    return predecessors


def innermost_loops(code: list[Instruction]) -> Iterator[list[Instruction]]:
    """Compilers also jump back for other reasons. A loop's end is reached only through its head."""
    predecessors = predecessors_of(code)
    dominators = [-1] * len(code)  # a bit for each instruction that every way here passes
    while True:
        before = dominators.copy()
        for index, sources in enumerate(predecessors):
            common = -1 if index and sources else 0
            for source in sources:
                common &= dominators[source]
            dominators[index] = common | 1 << index
        if dominators == before:
            break

    loops: dict[int, set[int]] = {}
    for head, sources in enumerate(predecessors):
        waiting = [end for end in sources if dominators[end] >> head & 1]
        while waiting:
            body = loops.setdefault(head, {head})
            if (index := waiting.pop()) not in body:
                body.add(index)
                waiting += predecessors[index]
    for head, body in loops.items():
        if body & loops.keys() == {head}:
            yield [code[index] for index in sorted(body)]


def stack_pattern(code: list[Instruction]) -> re.Pattern[str]:
    """Where a function keeps no frame, the frame pointer's register may point anywhere."""
    has_frame = any(SETS_FRAME.match(instruction.text) for instruction in code)
    return re.compile(r"\(%r[sb]p\)|\[(?:sp|x29)\b" if has_frame else r"\(%rsp\)|\[sp\b")


def multiplying_loops(listing: str) -> Iterator[tuple[str, list[Instruction]]]:
    """Gives each loop's place, and those of its instructions that spill or reload."""
    for name, text in FUNCTION.findall(listing):
        code = [Instruction(int(at, 16), line) for at, line in INSTRUCTION.findall(text)]
        stack = stack_pattern(code)
        for loop in innermost_loops(code):
            if sum(bool(MULTIPLY.match(i.text)) for i in loop) >= LEAST_MULTIPLIES:
                spills = [i for i in loop if VECTOR.search(i.text) and stack.search(i.text)]
                yield f"{name} at {loop[0].address:#x}", spills


def main(objdump: str, *objects: str) -> int:
    checked = failed = 0
    for path in objects:
        listing = subprocess.check_output([objdump, "-d", "--no-show-raw-insn", path], text=True)
        for place, spills in multiplying_loops(listing):
            checked += 1
            if spills:
                failed += 1
                print(f"{path}: {place} uses the stack {len(spills)} times: {spills[0].text}")
    print(f"spills: {failed} of {checked} multiplying loops")
    return 1 if failed or not checked else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
