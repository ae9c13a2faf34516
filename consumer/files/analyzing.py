"""Files to a graph in memory, for `analyze` and `impact --against`."""

from collections.abc import Callable, Mapping, Sequence

from consumer.files.inputs import open_files
from consumer.files.logs import Fault
from consumer.settings import Settings
from lineage_core.analysis import Analysis


def analyze_files(
    names: Sequence[str],
    settings: Settings,
    database: str,
    variables: Mapping[str, str],
    on_note: Callable[[str], None],
) -> Analysis:
    """`on_note` is told what a folder held that was not read. Raises UserError for a file that cannot be read."""
    analysis = Analysis(settings.options())
    with open_files(names, settings) as files:
        if note := files.note():
            on_note(note)
        for item in files.read(database):
            if isinstance(item, Fault):
                analysis.report(item.problem, item.place)
            else:
                analysis.apply([item])
    return analysis
