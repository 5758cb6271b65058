//! The S3 API: its URLs, their signatures, and its listings.

mod client;
mod list_objects;

pub(crate) use self::client::{DEFAULT_REGION, S3Client, SignaturePlacement, Validity};
