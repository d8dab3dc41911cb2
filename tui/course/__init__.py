"""The course: lessons that are followed inside the workbench."""
