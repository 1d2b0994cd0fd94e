"""The logger that an administrator reads."""

import logging

from traitlets.config import Application


def get_logger() -> logging.Logger | logging.LoggerAdapter[logging.Logger]:
    """The log of the Jupyter application that this runs in, such as the server; elsewhere, the package's own."""
    return Application.instance().log if Application.initialized() else logging.getLogger("jupyter_orion")
