"""Fills in the package's Jinja templates, which make HTML pages and new space files."""

import jinja2


def render(path: str, /, **values: object) -> str:
    """Return the template at `path` in the package, filled in. HTML templates escape the values."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tuner", "."),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(path).render(values)
