"""The Jinja templates of the report and of new space files."""

import jinja2


def render(path: str, /, **values: object) -> str:
    """The template at `path` in the package, filled in."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tuner", "."),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(path).render(values)
