"""Rewrites the parts of docs/performance.md that lie between <!-- NAME --> and <!-- end -->, and its chart."""

import re
from pathlib import Path
from statistics import median

from bench import limits, tables
from bench.chart import chart
from bench.results import Results
from bench.rows import SECTIONS
from bench.standing import OVER_EXACT, Standing, standing_of, standings

PAGE = Path(__file__).parent.parent / "docs/performance.md"
# Below this, a call's fixed costs are much of its time.
TINY_SECONDS = 0.002


def summary(ranked: list[Standing]) -> str:
    ratios = [each.exact.ratio for each in ranked]
    missed = [each for each in ranked if not each.meets_aim]
    tiny = sum(each.exact.seconds < TINY_SECONDS for each in missed)
    return (
        f"Of {len(ranked)} jobs, {len(ranked) - len(missed)} meet that aim. Against the fastest exact peer, the median "
        f"is {median(ratios):.1f} times; {sum(ratio < OVER_EXACT for ratio in ratios)} jobs are under 2 times,\n"
        f"and {sum(ratio < 1 for ratio in ratios)} of those are slower than the peer. In {tiny} of the {len(missed)} "
        f"misses, the peer takes under {tables.duration(TINY_SECONDS)}."
    )


def summary_without_avx512(ranked: list[Standing], peers: Results, peers_avx2: Results, avx2: Results) -> str:
    losses, narrow = [], []
    for each in ranked:
        name, setting = each.row.name, each.row.settings[0]
        if standing := standing_of(each.row, peers_avx2[name] or peers[name], avx2[name].get(setting, {})):
            losses.append(standing.record["seconds"] / each.record["seconds"])
            narrow.append(standing)
    if not narrow:
        return "Nothing has been measured without AVX-512."
    kept = sum(not peers_avx2[each.row.name] for each in narrow)
    return (
        f"Without AVX-512, the median job takes {median(losses):.2f} times as long, and the worst "
        f"{max(losses):.1f} times.\n{sum(each.meets_aim for each in narrow)} of {len(narrow)} jobs then meet the aim"
        + (f", with the peers still on AVX-512 in {'all' if kept == len(narrow) else kept}." if kept else ".")
    )


def publish(data: Path, results: Path) -> None:
    peers, peers_avx2 = Results(data / "peers.json"), Results(data / "peers-avx2.json")
    trivet, avx2 = Results(results / "trivet.json"), Results(results / "trivet-avx2.json")
    ranked = standings(SECTIONS["survey"], peers, trivet)
    parts = tables.of_sections(SECTIONS, peers, trivet) | {
        "summary": summary(ranked),
        "survey": tables.survey(SECTIONS["survey"], peers, trivet, avx2),
        "avx2": summary_without_avx512(ranked, peers, peers_avx2, avx2),
        "limits": limits.as_table(results),
    }
    marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    PAGE.write_text(marked.sub(lambda old: f"<!-- {old[1]} -->\n\n{parts[old[1]]}\n\n<!-- end -->", PAGE.read_text()))
    PAGE.with_suffix(".svg").write_text(chart(ranked))
