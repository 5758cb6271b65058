//! Which key a path with a percent escape means. Dell's `EcsFileIO` decodes such a path, and every
//! other writer does not.

use percent_encoding::percent_decode_str;

/// What a connection knows of how its table's writer spelled keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KeySpelling {
    /// Nothing suggests ECS, so only an `ecs:` path is also tried decoded.
    Literal,
    /// The literal key is tried, and then the decoded one.
    LiteralFirst,
    /// The decoded key is tried, and then the literal one.
    DecodedFirst,
}

/// The locations at which to look for a file.
pub(super) struct KeyCandidates {
    pub first: String,
    pub fallback: Option<FallbackKey>,
}

/// Where else a file may be, if it is not at the first location.
pub(super) struct FallbackKey {
    pub location: String,
    /// The spelling that finding the file there would show.
    pub spelling: KeySpelling,
}

impl KeyCandidates {
    /// Has the file looked for at one location only.
    pub(super) fn only(location: String) -> Self {
        Self {
            first: location,
            fallback: None,
        }
    }
}

impl KeySpelling {
    /// Gives where to look for the path `recorded`, which after the prefix map is `literal`.
    pub(super) fn candidates(self, recorded: &str, literal: String) -> KeyCandidates {
        let decoded = percent_decode_str(&literal)
            .decode_utf8_lossy()
            .into_owned();
        if decoded == literal {
            return KeyCandidates::only(literal);
        }
        match self {
            Self::Literal if !recorded.starts_with("ecs:") => KeyCandidates::only(literal),
            Self::Literal | Self::LiteralFirst => KeyCandidates {
                first: literal,
                fallback: Some(FallbackKey {
                    location: decoded,
                    spelling: Self::DecodedFirst,
                }),
            },
            Self::DecodedFirst => KeyCandidates {
                first: decoded,
                fallback: Some(FallbackKey {
                    location: literal,
                    spelling: Self::LiteralFirst,
                }),
            },
        }
    }
}
