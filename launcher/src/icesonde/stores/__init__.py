"""Signs and forwards the page's requests to S3, Azure and Google, and answers those for local files.

Start at `forwarder`.
"""
