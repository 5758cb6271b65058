//! What an HTTP reply means.

mod failure;
mod head;

pub use self::failure::{failure, is_absence};
pub(crate) use self::failure::{is_web_page, server_time};
pub use self::head::{BodyWindow, ResponseHead};
