"""Every use of Textual's internals, and of the terminal itself."""
