//! The patterns of `LIKE`. As in Trino, a pattern has no escape unless the condition names one.

/// Returns the same pattern with a backslash for its escape, which is the form that the matchers
/// take. It is `None` if the escape comes before anything but `%`, `_` or itself.
pub fn like_pattern(pattern: &str, escape: Option<char>) -> Option<String> {
    let mut translated = String::new();
    let mut characters = pattern.chars();
    while let Some(mut character) = characters.next() {
        let is_escaped = Some(character) == escape;
        if is_escaped {
            character = characters
                .next()
                .filter(|next| ['%', '_', character].contains(next))?;
        }
        if character == '\\' || (is_escaped && matches!(character, '%' | '_')) {
            translated.push('\\');
        }
        translated.push(character);
    }
    Some(translated)
}

/// A LIKE pattern, split at its first wildcard.
pub struct LikePrefix<'a> {
    /// The text that every match starts with, without escapes.
    pub prefix: String,
    /// The pattern from its first wildcard on, which is empty if it has none.
    pub rest: &'a str,
}

/// Splits a pattern from [`like_pattern`] into the text that every match starts with, and the rest
/// of the pattern.
pub fn split_literal_prefix(pattern: &str) -> LikePrefix<'_> {
    let mut start = String::new();
    let mut characters = pattern.chars();
    while !characters.as_str().starts_with(['%', '_'])
        && let Some(character) = characters.next()
    {
        if character != '\\' {
            start.push(character);
        } else if let Some(escaped) = characters.next() {
            start.push(escaped);
        }
    }
    LikePrefix {
        prefix: start,
        rest: characters.as_str(),
    }
}
