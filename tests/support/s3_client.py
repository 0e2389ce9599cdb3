"""A client of the tests' S3 server. Import it only inside that server's network namespace."""

import os
from pathlib import Path

import pyarrow.fs

s3 = pyarrow.fs.S3FileSystem(
    endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1", allow_bucket_creation=True
)


def names_in(folder):
    listed = s3.get_file_info(pyarrow.fs.FileSelector(folder, True, recursive=True))
    return sorted(info.path for info in listed if info.is_file)


def put(path, content):
    with s3.open_output_stream(path, compression=None) as stream:
        stream.write(content)


# pyarrow.fs.copy_files does not report an upload that fails.
def upload(folder, path):
    for file in Path(folder).rglob("*"):
        if file.is_file():
            put(f"{path}/{file.relative_to(folder)}", file.read_bytes())
