//! Every request and every read of a local file goes through here.

mod bytes;
mod http;
pub mod local;
pub mod log;
mod platform;
mod queue;
pub mod site;

pub use self::bytes::{JsBytes, read_file};
pub use self::platform::BrowserPlatform;
