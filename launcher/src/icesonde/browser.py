"""Opens the user's browser, and keeps the token out of its arguments, which every user of the computer can read."""

import logging
import threading
import time
import webbrowser
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

BROWSER_START_SECONDS = 60

log = logging.getLogger(__name__)


def open_browser(url: str) -> None:
    """Gives the browser a private file that redirects to `url`. Returns when it has had time to read the file."""
    try:
        # A browser from a snap reads neither the system's temporary folder nor a hidden one.
        with TemporaryDirectory(prefix="icesonde-", dir=Path.home()) as folder:
            page = Path(folder, "open.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={escape(url)}">', encoding="utf-8")
            # A browser that runs in the terminal, or is named by BROWSER, keeps this call waiting.
            threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
            time.sleep(BROWSER_START_SECONDS)
    except OSError:
        log.warning("the browser was not opened, because your home folder is not writable. Open the address yourself.")
