//! Every request and every read of a local file goes through here.

mod bytes;
mod http;
pub mod local;
pub mod log;
pub mod outage;
mod platform;
mod queue;
mod silence;
pub mod site;

pub use self::bytes::{FileBytes, JsBytes, read_file};
pub use self::platform::BrowserPlatform;
