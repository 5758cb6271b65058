"""Usage: store.py TABLE_FOLDER [SITE]

Starts MinIO with a workload as the table `t` of the ECS catalog s3://bench/catalog, and prints the store's settings as
JSON. With SITE it also starts the launcher on that bucket, and adds its address as `launcher`. It stops at the end of
its input. demo/scripts and launcher/src must be on PYTHONPATH.
"""

import json
import os
import sys
from pathlib import Path

import icesonde
from live import client, minio


def start_launcher(site: str, settings: dict[str, str]) -> str:
    os.environ["ICESONDE_SITE"] = site
    os.environ["AWS_ACCESS_KEY_ID"] = settings["s3.access-key-id"]
    os.environ["AWS_SECRET_ACCESS_KEY"] = settings["s3.secret-access-key"]
    frame = icesonde.show("s3://bench", endpoint_url=settings["s3.endpoint"], region=settings["s3.region"], port=0)
    return frame.url.partition("#")[0]


def main() -> None:
    folder = Path(sys.argv[1])
    with minio() as settings:
        s3 = client(settings)
        s3.create_bucket(Bucket="bench")
        for file in filter(Path.is_file, folder.rglob("*")):
            s3.put_object(Bucket="bench", Key=str(file.relative_to(folder.parent)), Body=file.read_bytes())
        pointer = f"iceberg_metadata_location=s3://bench/{folder.name}/metadata/v2.metadata.json"
        s3.put_object(Bucket="bench", Key="catalog/t.table", Body=pointer)
        if len(sys.argv) > 2:
            settings["launcher"] = start_launcher(sys.argv[2], settings)
        print(json.dumps(settings), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
