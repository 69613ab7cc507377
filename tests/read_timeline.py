"""Prints the slices, instants and counter values of a Perfetto trace as JSON Lines.

It shares nothing with stepscope's schema, and pairs events as Perfetto does: sorted by time, an end
closes the latest open slice of its track. Slices that do not nest thus come out with wrong ends.
"""
import json
import struct
import sys


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(data):
    found, at = {}, 0
    while at < len(data):
        tag, at = varint(data, at)
        if tag & 7 == 1:
            value, at = struct.unpack_from("<d", data, at)[0], at + 8
        else:
            value, at = varint(data, at)
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        assert tag & 7 <= 2 and at <= len(data)
        found.setdefault(tag >> 3, []).append(value)
    return found


def argument(data):
    found = fields(data)
    name = found.pop(10)[0].decode()
    ((number, (value,)),) = found.items()
    types = {2: bool, 4: lambda n: n - (n >> 63 << 64), 5: float, 6: bytes.decode}
    return name, types[number](value)


def flows(event, number):
    return [struct.unpack("<Q", struct.pack("<d", value))[0] for value in event.get(number, [])]


def main():
    tracks, events, stacks = {0: {"path": []}}, [], {}
    with open(sys.argv[1], "rb") as file:
        packets = map(fields, fields(file.read())[1])
    for packet in packets:
        if 60 in packet:
            track = fields(packet[60][0])
            assert track[1][0] not in tracks
            path = tracks[track.get(5, [0])[0]]["path"] + [track[2][0].decode()]
            tracks[track[1][0]] = {"path": path, "order": track[12][0], "counter": 8 in track}
            print(json.dumps({"kind": "track", **tracks[track[1][0]]}))
        elif 11 in packet:
            events.append((packet[8][0], fields(packet[11][0])))
    for time, event in sorted(events, key=lambda pair: pair[0]):
        (kind,), (uuid,) = event[9], event[11]
        stack = stacks.setdefault(uuid, [])
        assert (kind == 4) == tracks[uuid]["counter"]
        item = {"path": tracks[uuid]["path"], "start_us": time / 1000, "time_ns": time}
        if kind == 2:
            item = stack.pop()
            item.update(kind="slice", end_us=time / 1000, duration_ns=time - item["time_ns"])
        elif kind == 4:
            item.update(kind="value", value=event[44][0])
        else:
            item.update(kind="instant", name=event[23][0].decode(), category=event[22][0].decode(),
                        parents=[parent["name"] for parent in stack],
                        arguments=dict(map(argument, event.get(4, []))),
                        starts_flows=flows(event, 47), ends_flows=flows(event, 48))
        if kind == 1:
            stack.append(item)
        else:
            print(json.dumps(item))
    assert not any(stacks.values())


main()
