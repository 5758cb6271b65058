"""A local copy of one folder of a bucket, as this Spark has no S3 client."""

import os
from pathlib import Path


class Mirror:
    def __init__(self, client, bucket, prefix, root):
        """The key `prefix/x` is the file `root/prefix/x`."""
        self.client, self.bucket, self.prefix, self.root = client, bucket, prefix, Path(root)
        # For each key that both sides have, its ETag and the time of its file.
        self.known = {}
        (self.root / prefix).mkdir(parents=True)

    def pull(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=f"{self.prefix}/")
        stored = {one["Key"]: one for page in pages for one in page.get("Contents", [])}
        for key in self.known.keys() - stored.keys():
            (self.root / key).unlink()
            del self.known[key]
        for key, one in stored.items():
            if key not in self.known or self.known[key][0] != one["ETag"]:
                path = self.root / key
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self.client.get_object(Bucket=self.bucket, Key=key)["Body"].read())
                os.utime(path, (one["LastModified"].timestamp(),) * 2)
                self.known[key] = (one["ETag"], path.stat().st_mtime_ns)

    def push(self):
        # Hadoop puts a checksum beside each local file, which it would not do in a bucket.
        for checksum in self.root.rglob(".*.crc"):
            checksum.unlink()
        paths = {str(path.relative_to(self.root)): path for path in self.root.rglob("*") if path.is_file()}
        for key, path in paths.items():
            if key not in self.known or self.known[key][1] != path.stat().st_mtime_ns:
                etag = self.client.put_object(Bucket=self.bucket, Key=key, Body=path.read_bytes())["ETag"]
                self.known[key] = (etag, path.stat().st_mtime_ns)
        for key in self.known.keys() - paths.keys():
            self.client.delete_object(Bucket=self.bucket, Key=key)
            del self.known[key]
