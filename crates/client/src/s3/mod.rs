//! The S3 API: its URLs, which are presigned if there are keys, and its listings.

mod client;
mod list_objects;

pub(crate) use self::client::{
    DEFAULT_REGION, S3Client, S3Request, S3Write, Validity, is_plain_name,
};
pub(crate) use self::list_objects::ListRequest;
pub use self::list_objects::{ListDepth, ListPage};
