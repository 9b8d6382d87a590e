"""The results as Markdown tables. A figure in bold misses its aim."""

from collections.abc import Callable
from functools import partial

from bench.race import fastest
from bench.results import Record, Results
from bench.rows.row import Row
from bench.standing import OVER_ANY, OVER_EXACT, Rival, Standing, standings

# The aims of the backends' table.
THREADS_GAIN = 1.8
RANKS_LOSS = 1.25
AUTO_LOSS, AUTO_SLACK_SECONDS = 1.3, 0.005
PYTHON_LOSS, PYTHON_SLACK_SECONDS = 1.05, 0.001
# The aim of copies to and from a GPU, in bytes a second.
TRANSFER_RATE = 20e9


def table(header: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines]) if lines else ""


def rounded(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


def duration(seconds: float) -> str:
    unit, size = ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{rounded(seconds / size)} {unit}"


def ratio(value: float, is_met: bool = True) -> str:
    text = f"{value:.{2 if value < 3 else 1 if value < 30 else 0}f}"
    return text if is_met else f"**{text}**"


def time_of(record: Record, with_memory: bool = False) -> str:
    if "fault" in record:
        return f"**{record['fault']}**"
    if not record:
        return ""
    return duration(record["seconds"]) + (f", {record['peak_bytes'] / 1e6:.0f} MB" if with_memory else "")


def work_of(row: Row) -> str:
    return f"`{row.work}`" + ("" if row.via == "step" else f" ({row.via})")


def against(rival: Rival | None, aim: float) -> list[str]:
    return [f"{rival.name} {duration(rival.seconds)}", ratio(rival.ratio, rival.ratio >= aim)] if rival else ["", ""]


def targets(rows: list[Row], peers: Results, trivet: Results) -> str:
    lines = []
    for row in rows:
        name = fastest(peers[row.name], exact_only=False)
        peer = peers[row.name][name] if name else {}
        missing = "; ".join(f"{each}: {record.get('fault')}" for each, record in peers[row.name].items()) or "none"
        line = [work_of(row), f"{name} {time_of(peer, with_memory=True)}" if name else missing]
        for record in (trivet[row.name].get(setting, {}) for setting in row.settings):
            gain = peer["seconds"] / record["seconds"] if peer and "seconds" in record else None
            line += [time_of(record, with_memory=True), ratio(gain, gain >= (row.target or 0)) if gain else ""]
        lines.append([*line, f"{row.target or ''}"])
    columns = [title for setting in (rows[0].settings if rows else ()) for title in (f"`{setting}`", "Times faster")]
    return table(["Work", "Peer", *columns, "Target"], lines)


def survey(rows: list[Row], peers: Results, trivet: Results, avx2: Results | None = None) -> str:
    def line(each: Standing) -> list[str]:
        cells = [work_of(each.row), time_of(each.record), *against(each.exact, OVER_EXACT)]
        cells += against(each.inexact, OVER_ANY)
        return cells + ([time_of(avx2[each.row.name].get(each.row.settings[0], {}))] if avx2 else [])

    header = ["Work", "Trivet", "Fastest exact peer", "Times faster", "A faster, inexact peer", "Times faster"]
    header += ["Trivet on AVX2"] if avx2 else []
    ranked = standings(rows, peers, trivet)
    unranked = [row for row in rows if row not in {each.row for each in ranked}]
    blanks = [""] * (len(header) - 2)
    lines = [[work_of(row), time_of(trivet[row.name].get(row.settings[0], {})), *blanks] for row in unranked]
    return table(header, lines + [line(each) for each in ranked])


def files(rows: list[Row], peers: Results, trivet: Results) -> str:
    lines = []
    for row in rows:
        record, others = trivet[row.name].get(row.settings[0], {}), peers[row.name]
        timed = sorted((other["seconds"], name) for name, other in others.items() if "seconds" in other)
        gain = timed[0][0] / record["seconds"] if timed and "seconds" in record else None
        times = "; ".join(f"{name} {duration(seconds)}" for seconds, name in timed)
        lines.append([work_of(row), time_of(record), times, ratio(gain, gain >= 1) if gain else ""])
    return table(["Work", "Trivet", "Peers", "Times faster"], lines)


def backends(rows: list[Row], _: Results, trivet: Results) -> str:
    def line(row: Row) -> list[str]:
        records = trivet[row.name]
        seconds = {setting: record["seconds"] for setting, record in records.items() if "fault" not in record}
        cells = [work_of(row), *(time_of(records.get(backend, {})) for backend in shown)]
        if not {"serial", "openmp", "auto"} <= seconds.keys():
            return cells + [""] * 4

        def loss(setting: str, base: float, most: float, slack: float = 0) -> str:
            if setting not in seconds:
                return time_of(records.get(setting, {}))
            return ratio(seconds[setting] / base, seconds[setting] <= max(most * base, base + slack))

        gain, best = seconds["serial"] / seconds["openmp"], min(seconds[name] for name in shown if name in seconds)
        return [
            *cells,
            ratio(gain, gain >= THREADS_GAIN or row.algorithm == "eigen" or "ranks" not in row.settings),
            loss("ranks", seconds["openmp"], RANKS_LOSS),
            loss("auto", best, AUTO_LOSS, AUTO_SLACK_SECONDS),
            loss("python", seconds["auto"], PYTHON_LOSS, PYTHON_SLACK_SECONDS),
        ]

    shown = [name for name in ("serial", "openmp", "tbb", "cuda") if any(name in trivet[row.name] for row in rows)]
    ratios = ["`serial` / `openmp`", "Ranks / `openmp`", "`auto` / best", "Python / command"]
    return table(["Work", *(f"`{name}`" for name in shown), *ratios], [line(row) for row in rows])


def variations(rows: list[Row], _: Results, trivet: Results, with_memory: bool = False) -> str:
    def record_of(row: Row) -> Record:
        return trivet[row.name].get(row.settings[0], {})

    def line(row: Row) -> list[str]:
        cells = [work_of(row), time_of(record_of(row), with_memory)]
        if not row.beside or not all("seconds" in record_of(each) for each in (row, *row.beside)):
            return cells + [""] * 3
        base = sum(record_of(each)["seconds"] for each in row.beside)
        share = record_of(row)["seconds"] / base
        own = [word for word in row.beside[0].work.split() if word not in row.work.split()]
        what = "each k alone" if len(row.beside) > 1 else f"`{' '.join(own)}`" if own else "no limit"
        return [*cells, f"{what} {duration(base)}", ratio(share, share <= (row.target or share)), f"{row.target or ''}"]

    return table(["Work", "Time", "Beside", "Ratio", "At most"], [line(row) for row in rows])


def gpu(rows: list[Row], _: Results, trivet: Results) -> str:
    def line(row: Row) -> list[str]:
        record, target = trivet[row.name].get(row.settings[0], {}), row.target or 0
        share = ratio(record["seconds"] / target, record["seconds"] <= target) if "seconds" in record else ""
        rate = record.get("transfer_rate")
        copies = ratio(rate / 1e9, rate >= TRANSFER_RATE) if rate else ""
        return [work_of(row), time_of(record), duration(target), share, copies]

    return table(["Work", "Time", "Target", "Ratio", "Input GB per second of `transfer`"], [line(row) for row in rows])


TABLES: dict[str, Callable[[list[Row], Results, Results], str]] = {
    "targets": targets,
    "hdbscan": targets,
    "hdbscan_scale": partial(variations, with_memory=True),
    "linkage": targets,
    "radius": targets,
    "ends": targets,
    "interior": targets,
    "survey": survey,
    "files": files,
    "sparse-files": files,
    "backends": backends,
    "variations": variations,
    "gpu": gpu,
}


def of_sections(sections: dict[str, list[Row]], peers: Results, trivet: Results) -> dict[str, str]:
    return {name: TABLES[name](rows, peers, trivet) for name, rows in sections.items() if rows}
