"""Logs from invented format strings, with the values that went into them.

`python -m tests.core.data.invented_logs FIRST COUNT` tries any seeds, and says how they went.
"""

import os
import random
import sys
import tempfile
from collections import Counter
from datetime import datetime, timedelta

from perceptui.core.errors import PerceptuiError
from tests.core.data.logs import from_file, from_port, measured

NAMES = (
    "temp,Hum,Soil Wet,x,Y,az,A0,A1,eCO2,PM2.5,Raw H2,light_level,Sensor 1,"
    "Sensor 2,R,G,B,C,V,Temp (C),größe,dist,rpm,ch[3],Wind speed,T1,pH"
)
UNITS = (
    "C",
    "°C",
    "%",
    "% RH",
    "hPa",
    "m/s^2",
    "cm",
    "lux",
    "mV",
    "ppm",
    "g",
    "ug/m3",
    "ticks",
    "uT",
)
WRAPPERS = (
    ("(", ")"),
    ("[", "]"),
    ("<", ">"),
    ("/*", "*/"),
    ("b'", "\\r\\n'"),
    ("$", ";"),
    ("{", "}"),
    ("[INFO] ", ""),
    ("data: ", ""),
    (">", ""),
    ("", " OK"),
    ("main: ", ""),
)
STAMPS = (
    "%H:%M:%S.%f -> ",
    "[%H:%M:%S] ",
    "%Y-%m-%d %H:%M:%S\t",
    "[%a %b %d %H:%M:%S.%f %Y] ",
    "%d/%m/%Y %H:%M:%S ",
    "%-H:%-M:%-S - ",
    "%Y-%m-%dT%H:%M:%SZ ",
    "I (MS) ",
    "[MS] ",
)
TUPLE = "(%Y, %-m, %-d, %-H, %-M, %-S, 5, %-j) "
REMARKS = (" ALARM", " | Smoke detected!", ", too hot", " - LOW", "\t(saturated)")
COINS = (("10c", "20c", "1e"), ("10p", "20p", "none"), ("2nd", "3rd", "4th"))
CHATTER = (
    "Sending...",
    "WiFi connected, IP 192.168.1.{}",
    "Free heap: {} bytes",
    "Retry {} of 5",
    "Failed to read from the sensor!",
    "",
    "-----",
    "E (77{}) i2c: timeout",
    "Publishing message {}",
)
BANNER = (
    "ets Jun  8 2016 00:22:57",
    "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)",
    "load:0x3fff0030,len:1184",
    "load:0x40078000,len:13232",
    "BME280 test",
    "Gain: 4",
    "Firmware v1.2.3",
    "Setup done",
    "Found 2 devices, 0 errors",
)
WORDS = (("on", "off"), ("red", "dark red", "green"), ("IDLE", "RUN", "FAULT"), ("N", "NE", "S-SW"))


def _checksum(pick, row):
    value = pick.randrange(256)
    return f"{value:02X}", value


def _padded_sign(pick, row):
    value = round(pick.uniform(1, 9), 2)
    return (f"-{value:6.2f}", -value) if row % 3 == 1 else (f" {value:6.2f}", value)


def _varying_unit(pick, row):
    grams = pick.randrange(10, 99) * 10
    return (f"{grams} g", grams) if row % 3 else (f"{1 + grams / 1000:.2f} kg", 1000 + grams)


KEYED = {"CRC": _checksum, "tilt": _padded_sign, "mass": _varying_unit}
TWISTS = ("tuple", "coins", "remark", "failure", *KEYED)


def invent(seed):
    """A log's text, and each value that was printed, by column, with its key if it had one."""
    pick = random.Random(seed)

    def maybe(chance, choices, otherwise=""):
        return pick.choice(choices) if pick.random() < chance else otherwise

    spans = maybe(0.35, (2, 3, 4), 1)
    colon = maybe(1 if spans > 1 else 0.65, (":", ": ", "=", " = ", ":\t", " "), None)
    separator = pick.choice((" ", ",", ", ", "\t", ";", "; ", " | ", "  "))
    start, end = maybe(0.4, WRAPPERS, ("", ""))
    stamp, spacer = maybe(0.45, STAMPS), maybe(0.2, ("\n", "=======\n", "Measuring\n"))
    rows, keys = pick.randint(15, 120), iter(pick.sample(NAMES.split(","), 16))
    with_units = pick.random() < 0.5
    lines, columns = [], []
    twist = random.Random(-seed)
    twists = {name for name in TWISTS if twist.random() < 0.12}
    stamp = TUPLE if "tuple" in twists else stamp
    for _ in range(spans):
        fields = []
        for _ in range(pick.randint(1, 4)):
            key = next(keys) if colon else ""
            if colon == " ":  # nobody could tell the 1 of `Sensor 1 512` from a value
                key = key.replace("Sensor ", "Sensor")
            texts, values = _numbers(pick, rows)
            unit = maybe(0.7 * with_units, UNITS)
            unit = maybe(0.6, " ") + unit if unit and "x" not in texts[0] else ""
            fields.append([f"{key}{colon or ''}{text}{unit}" for text in texts])
            columns.append((key, values))
        lines.append(fields)
    if pick.random() < 0.25 and end != " OK":  # or that would be part of the word
        words, run = pick.choice(WORDS), pick.choice((1, 1, 6))
        values = [word for _ in range(rows) for word in [pick.choice(words)] * run][:rows]
        values[:6] = [words[0]] * 3 + [words[1]] * 3
        keyed = colon and colon.strip()
        fields = pick.choice(lines)
        place = pick.randint(0, len(fields)) if keyed else len(fields)
        fields.insert(place, [f"state{colon}{word}" if keyed else word for word in values])
        columns.append(("state" if keyed else "", values))
    elif colon and colon.strip() and "coins" in twists and end != " OK":
        values = [coin for coin in twist.choice(COINS) for _ in range(rows // 3 + 1)][:rows]
        lines[-1].append([f"coin{colon}{coin}" for coin in values])
        columns.append(("coin", values))
    elif "remark" in twists and not end and (colon or lines[-1][1:]):
        remark = twist.choice(REMARKS)
        said = [remark * (row % 11 > 6) for row in range(rows)]
        lines[-1][-1] = [own + more for own, more in zip(lines[-1][-1], said, strict=True)]
        columns.append(("", [more.strip(" \t,|-") or "none" for more in said]))
    for name in sorted(twists & KEYED.keys()) if colon and colon.strip() else ():
        texts, values = zip(*(KEYED[name](twist, row) for row in range(rows)), strict=True)
        lines[0].insert(0, [f"{name}{colon}{text}" for text in texts])
        columns.append((name, list(values)))
    # A message in place of a line costs that reading.
    failed = range(twist.randrange(5), rows, 5) if "failure" in twists and spans > 1 else ()
    failing = twist.choice(lines)
    columns = [(key, [v for row, v in enumerate(own) if row not in failed]) for key, own in columns]

    text = [line + "\n" for line in pick.sample(BANNER, maybe(0.5, (1, 2, 5), 0))]
    chance, chatter = maybe(0.6, (0.02, 0.1, 0.2), 0), pick.sample(CHATTER, 3)
    first, step = datetime(2024, 3, 9, pick.randrange(24), 58), pick.choice((50, 500, 2000, 60_000))
    for row in range(rows):
        ticks = 1000 + row * step + pick.randrange(3)
        when = (first + timedelta(milliseconds=ticks)).strftime(stamp).replace("MS", str(ticks))
        for fields in lines:
            line = f"{when}{start}{separator.join(own[row] for own in fields)}{end}\n"
            text.append("Out of range\n" if row in failed and fields is failing else line)
            if pick.random() < chance:
                text.append(pick.choice(chatter).format(pick.randrange(200)) + "\n")
        text.append(spacer)
    return "".join(text), columns


def _numbers(pick, rows):
    """A sensor's readings, as printed and as numbers."""
    form = pick.choice(
        ("{:.0f}", "{:.0f}", "{:.2f}", "{:.2f}", "{:.1f}", "{:7.3f}", "{:+.2f}", "{:.3e}", "hex")
    )
    level, noise = pick.choice((0, 22, 500, 20_000, -60)), pick.choice((2, 10, 300))
    values = [pick.gauss(level, noise) for _ in range(rows)]
    if form == "hex":
        values = [abs(round(value)) for value in values]
        return [f"0x{value:04X}" for value in values], values
    texts = [form.format(value) for value in values]
    return texts, list(map(float, texts))


def judge(read, seed):
    """ "right", "refused", or what was misread."""
    text, expected = invent(seed)
    try:
        columns = read(text)
    except PerceptuiError:
        return "refused"
    except AssertionError:
        return "disagreed: the live readings have other columns than the take"
    spare = dict(columns)
    for key, values in expected:
        name = next((name for name, cells in spare.items() if cells == values), None)
        if name is None:
            return f"misread: no column has the values of {key or values[:3]}"
        if not name.endswith(key):
            return f"misnamed: {key} is called {name}"
        del spare[name]
    if extra := [name for name, cells in spare.items() if len(set(cells)) > 1 and name != "time"]:
        return f"misread: {extra} was never printed"
    return "right"


def by_file(text):
    return measured(from_file(text))


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for way in (by_file, lambda text: from_port(text, lines_at_once=7)):
            verdicts = {seed: judge(way, seed) for seed in range(first, first + count)}
            print(Counter(verdict.partition(":")[0] for verdict in verdicts.values()))
            print(
                *(f"{seed} {text}" for seed, text in verdicts.items() if text != "right"), sep="\n"
            )
