"""Reads Perfetto's own format as rows.  They tell nothing of its packing, order or internal ids, which may change."""

import zlib

# The numbers of the fields, by the message that they are in.
PACKET = 1
TIME, EVENT, INTERNED, DEFLATED, TRACK = 8, 11, 12, 50, 60
TRACK_ID, TRACK_NAME, AS_PROCESS, AS_THREAD = 1, 2, 3, 4
PID, TID, THREAD_NAME, PROCESS_NAME = 1, 2, 5, 6
ARGUMENT, TYPE, NAME_ID, ON_TRACK, CATEGORY, NAME, VALUE, LOCATION_ID, FLOW, ENDS_FLOW = (
    4, 9, 10, 11, 22, 23, 30, 34, 47, 48)
ARGUMENT_NUMBER, ARGUMENT_TEXT, ARGUMENT_NAME = 4, 6, 10
NAMES, LOCATIONS, ENTRY_ID, NAME_TEXT, FILE, LINE = 2, 4, 1, 2, 2, 4

VARINT, FIXED_64, BYTES = 0, 1, 2


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(data):
    at = 0
    while at < len(data):
        key, at = varint(data, at)
        assert key & 7 in (VARINT, FIXED_64, BYTES)
        value, at = (8, at) if key & 7 == FIXED_64 else varint(data, at)
        if key & 7 != VARINT:
            value, at = data[at:at + value], at + value
        yield key >> 3, value


def repeated(data, wanted):
    return [dict(fields(value)) for number, value in fields(data) if number == wanted]


def packets(data):
    for packet in repeated(data, PACKET):
        yield from packets(zlib.decompress(packet[DEFLATED])) if DEFLATED in packet else [packet]


def track_title(track):
    if AS_THREAD in track:
        thread = dict(fields(track[AS_THREAD]))
        return f"thread {thread.get(PID)}/{thread.get(TID)} {thread.get(THREAD_NAME)}"
    if AS_PROCESS in track:
        process = dict(fields(track[AS_PROCESS]))
        return f"process {process.get(PID)} {process.get(PROCESS_NAME)}"
    return track[TRACK_NAME].decode()


class Trace:
    def __init__(self, data):
        self.packets = list(packets(data))
        tracks = [dict(fields(packet[TRACK])) for packet in self.packets if TRACK in packet]
        self.titles = {track[TRACK_ID]: track_title(track) for track in tracks}
        self.names, self.locations = self.interned(NAMES), self.interned(LOCATIONS)

    def interned(self, kind):
        return {entry[ENTRY_ID]: entry for packet in self.packets
                for entry in repeated(packet.get(INTERNED, b""), kind)}

    def row(self, packet):
        event = dict(fields(packet[EVENT]))
        location = self.locations.get(event.get(LOCATION_ID), {})
        row = {"track": self.titles[event[ON_TRACK]], "time": packet[TIME], "type": event[TYPE],
               "name": self.names[event[NAME_ID]][NAME_TEXT] if NAME_ID in event else event.get(NAME),
               "category": event.get(CATEGORY), "value": event.get(VALUE), "file": location.get(FILE),
               "line": location.get(LINE), "arrow": "from" if FLOW in event else "to" if ENDS_FLOW in event else None}
        for argument in repeated(packet[EVENT], ARGUMENT):
            row[f"args.{argument[ARGUMENT_NAME].decode()}"] = argument.get(ARGUMENT_TEXT, argument.get(ARGUMENT_NUMBER))
        return {key: value for key, value in row.items() if value is not None}


def read_pftrace(data):
    """The events of each track in turn.  Those that share a time keep their order, which tells how they nest."""
    trace = Trace(data)
    rows = [trace.row(packet) for packet in trace.packets if EVENT in packet]
    return sorted(rows, key=lambda row: (row["track"], row["time"]))
