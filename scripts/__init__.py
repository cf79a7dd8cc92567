"""The steps of project.yml that spaCy's commands don't cover. They are not part of the wheel."""
