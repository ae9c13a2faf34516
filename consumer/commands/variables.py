"""`--var`, for the commands that read scripts."""

import click


def _parsed(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    variables = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name.strip() and equals):
            raise click.BadParameter("it takes NAME=VALUE, such as env=prod")
        variables[name.strip()] = value
    return variables


var_option = click.option(
    "--var",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_parsed,
    help="Fill a script's placeholder, such as ${NAME} or {{ NAME }}. May be repeated.",
)
