"""No command of the manual's first pages escapes the tests."""

from . import manual


def all_commands():
    return manual.commands_on(manual.README) + manual.commands_on(manual.INSTALL)


def test_every_command_is_run_or_excused():
    run = manual.readme_steps() + manual.install_steps() + manual.embedded_home_steps()
    assert [each for each in all_commands() if each not in run and not each.is_excused] == []


def test_every_excuse_is_needed():
    texts = [each.text for each in all_commands()]
    assert [excused for excused in manual.NOT_RUN if not any(text.startswith(excused) for text in texts)] == []


def test_commands_are_read_from_every_form_of_block():
    page = ("# One\n```sh\n# a comment\na \\\n  b\n\nc\n```\n```yaml\nd: e\n```\n"
            "## Two\n```console\n$ f\nshown\n$ g\n```\n- a list\n  ```\n  h\n  ```\n")
    assert [(each.heading, each.text, each.shown) for each in manual.commands_in(page)] == [
        ("One", "a \\\n  b", ""), ("One", "c", ""), ("Two", "f", "shown\n"), ("Two", "g", ""), ("Two", "h", "")]
