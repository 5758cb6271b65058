//! A share bundle: one file of presigned URLs, with which a table opens without keys.

mod format;
mod make;

pub use self::format::{BundleTerms, MAX_FILES, ShareBundle, file_name, is_bundle};
pub(crate) use self::format::{MAX_BYTES, SNIFFED_BYTES, starts_like_bundle, too_large};
pub use self::make::SignedBundle;
