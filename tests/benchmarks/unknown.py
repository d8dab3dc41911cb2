"""What "unknown" refuses of real colour readings, with each class left out in turn."""

from tests.benchmarks.harness import Row
from tests.conftest import DATA
from tests.core.model.test_unknown import LDR, PHOTOS, TCS, leaving_out_each_class, opened

SEEDS = 5


def run():
    for name, least, most in [(TCS, 0.3, 0.015), (PHOTOS, 0.75, 0.015), (LDR, None, 0.1)]:
        scored, saved, good = leaving_out_each_class(*opened(DATA / "colour-sensor" / name), SEEDS)
        goal = (f"≥ {least:.0%}", min(scored, saved) >= least) if least else ("", None)
        shares = f"{scored:.0%}; {saved:.0%} after learning from all rows"
        yield Row(f"{name}: an untaught class refused", shares, "", *goal)
        yield Row(f"{name}: good rows refused", f"{good:.1%}", "", f"≤ {most:.1%}", good <= most)
