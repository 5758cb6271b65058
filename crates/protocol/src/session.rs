//! The id by which the page and its workers refer to one connection.

/// Names a connection on the page, and whatever the engine has opened through it.
pub type SessionId = u32;
