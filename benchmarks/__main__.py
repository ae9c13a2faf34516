"""Runs the benchmarks and prints a Markdown table. Each figure stands beside a peer measured in the same run."""

from importlib import import_module

import click

from consumer.runtime.garbage import collect_rarely

PARTS = (
    "analysis",
    "sizes",
    "files",
    "logs",
    "stream",
    "counting",
    "long_running",
    "impact",
    "answers",
    "workload",
    "soak",
)


@click.command(help=f"Run the named parts, or all: {', '.join(PARTS)}. Exits with 1 if a target is missed.")
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--quick", is_flag=True, help="Small sizes, to see that they run; the figures mean little.")
def main(parts: tuple[str, ...], quick: bool) -> None:
    click.echo("| Work | Ours | Peer | Unit | Ratio | Target | Met |\n|---|---|---|---|---|---|---|")
    all_met = True
    collect_rarely()
    for part in parts or PARTS:
        for work, ours, peer, unit, ratio, target, met in import_module(f"benchmarks.{part}").run(quick):
            cells = (work, _figure(ours), _figure(peer), unit, _figure(ratio), target, "yes" if met else "NO")
            click.echo(f"| {' | '.join(cells)} |")
            all_met &= met
    raise SystemExit(not all_met)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main()
