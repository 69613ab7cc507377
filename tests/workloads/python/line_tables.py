"""Writes the line tables of real code to one file, and what co_lines() makes of them to another."""
import sys
import sysconfig
import types

MODULES = "argparse.py", "asyncio/base_events.py", "dataclasses.py", "_pydecimal.py"
# Long runs, long jumps forwards and backwards, and columns beyond those of the short forms.
ODD = ("x = [" + "a.b, " * 400 + "]" + "\n" * 70000 + "f(a," + "\n" * 300 + " " * 200 + "b)\n"
       "for i in x:" + "\n" * 5000 + "    i += 1\n")


def each_code(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from each_code(constant)


sources = [open(f"{sysconfig.get_path('stdlib')}/{name}", "rb").read() for name in MODULES] + [ODD]
with open(sys.argv[1], "wb") as tables, open(sys.argv[2], "w") as answers:
    for source in sources:
        for code in each_code(compile(source, "source", "exec")):
            lines = [line or 0 for start, end, line in code.co_lines()
                     for _ in range(start, end, 2)]
            tables.write(b"%d %d %d %d:" % (sys.version_info.minor, code.co_firstlineno, len(lines),
                                            len(code.co_linetable)) + code.co_linetable)
            print(*lines, file=answers)
