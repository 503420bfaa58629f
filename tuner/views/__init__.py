"""Everything that users see: text and tables in the terminal, charts, and HTML pages.

A view only formats. It takes plain records, such as a `Verdict`, which holds a study's results, and
never reads a study's folder or runs a simulation. The functions in `tuner.api` and the commands in
`tuner.cli` call it.
"""
