"""Usage: store.py TABLE_FOLDER

Starts MinIO with a workload as the table `t` of the ECS catalog s3://bench/catalog, and prints the store's settings as
JSON. It stops at the end of its input. demo/scripts must be on PYTHONPATH.
"""

import json
import sys
from pathlib import Path

from live import client, minio


def main() -> None:
    folder = Path(sys.argv[1])
    with minio() as settings:
        s3 = client(settings)
        s3.create_bucket(Bucket="bench")
        for file in filter(Path.is_file, folder.rglob("*")):
            s3.put_object(Bucket="bench", Key=str(file.relative_to(folder.parent)), Body=file.read_bytes())
        pointer = f"iceberg_metadata_location=s3://bench/{folder.name}/metadata/v2.metadata.json"
        s3.put_object(Bucket="bench", Key="catalog/t.table", Body=pointer)
        print(json.dumps(settings), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
