//! Which key a path with a percent escape means.

/// Which key a path with a percent escape means. Dell's `EcsFileIO` decodes it, and every other writer does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeySpelling {
    Literal,
    LiteralFirst,
    DecodedFirst,
}
