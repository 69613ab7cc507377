"""Fills large arrays with the library that is named, and prints the line and size of each."""
import json
import sys

from harness import gate, map_a_page

COUNT = 5 << 20


def tell(array):
    line = sys._getframe(1).f_lineno
    print(json.dumps(dict(file=__file__, line=line, bytes=8 * len(array))), flush=True)
    return array


def work(library):
    ones = tell(library.ones(COUNT, dtype=library.float64))
    twos = tell(ones + ones)
    return ones, twos, tell(library.concatenate([ones, twos]))


module = __import__(sys.argv[1])
if sys.argv[1] == "torch":
    # The threads of a pool run no Python code.
    module.set_num_threads(1)
gate("ready", map_a_page)
kept = work(module)
gate("done")
