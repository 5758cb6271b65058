"""The `icesonde` command."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version

from icesonde.browser import open_browser
from icesonde.errors import LauncherError
from icesonde.launch import DEFAULT_PORT, Launch
from icesonde.options import Options

DESCRIPTION = "Opens an Apache Iceberg table, a warehouse or a catalog in your browser, with your own credentials."
EXAMPLES = """examples:
  icesonde                                      the demo
  icesonde s3://lake/db/orders --profile prod   a table or a warehouse on S3, Azure or Google
  icesonde --catalog prod                       a catalog in ~/.pyiceberg.yaml
  icesonde --catalog prod db.orders             one of its tables
  icesonde ./warehouse                          a local folder
"""


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("the port must be a number from 0 to 65535")
    return int(text)


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "icesonde",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("location", nargs="?", help="an s3://, abfss://, wasbs:// or gs:// location, a local path, or a table's name")
    add("--catalog", metavar="NAME", help="a REST, Glue, Hive or SQL catalog that PyIceberg is configured for")
    add("--profile", metavar="NAME", help="the AWS profile to sign with")
    add("--region", help="the AWS region; a bucket's region is detected automatically")
    add("--endpoint-url", metavar="URL", help="the storage endpoint, such as MinIO or an emulator")
    add("--requester-pays", action="store_true", help="pay for requests to a requester-pays bucket on S3")
    add("--no-sign-request", action="store_true", help="read a public bucket without credentials")
    add("--allow", metavar="LOCATION", action="append", default=[], help="another bucket or folder to give access to")
    add("--allow-writes", action="store_true", help="allow commits to a REST or Dell ECS catalog, and through Trino")
    add("--trino", metavar="URL", help="the Trino coordinator to use; log in with TRINO_PASSWORD or TRINO_TOKEN")
    add("--trino-user", metavar="NAME", help="the Trino user; by default the token's user, or your local user name")
    add("--port", type=port_number, help=f"the port on 127.0.0.1; by default {DEFAULT_PORT}, or any that is free")
    add("--no-browser", action="store_true", help="only print the address to open")
    add("--version", action="version", version=f"icesonde {version('icesonde')}")
    return parser


def log_only_our_own_lines() -> None:
    """The libraries' own warnings quote requests and the output of credential helpers."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("icesonde: %(message)s"))
    handler.addFilter(logging.Filter("icesonde"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def main(arguments: Sequence[str] | None = None) -> int:
    """Serves until it is interrupted, and gives the exit status."""
    given = vars(argument_parser().parse_args(arguments))
    opens_browser = not given.pop("no_browser")
    log_only_our_own_lines()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with suppress(KeyboardInterrupt):
        try:
            launch = Launch(Options(**given))
        except LauncherError as error:
            print(f"icesonde: {error}", file=sys.stderr)
            return 1

        print(f"Icesonde is serving {launch.description}. Open this address, and press Ctrl+C to stop:")
        print(launch.url, flush=True)
        if opens_browser:
            open_browser(launch.url)
        launch.wait()
    return 0
