"""Makes a copy of this interpreter claim another minor version, given in hex, in Py_Version."""
import ctypes
import sys

address = ctypes.addressof(ctypes.c_ulong.in_dll(ctypes.pythonapi, "Py_Version"))
with open("/proc/self/maps") as maps, open(sys.argv[1], "r+b") as copy:
    for line in maps:
        span, _, offset = line.split()[:3]
        start, end = (int(part, 16) for part in span.split("-"))
        if start <= address < end:
            copy.seek(int(offset, 16) + address - start + 2)
            copy.write(bytes.fromhex(sys.argv[2]))
