//! A name with several levels, as one text.

use crate::{Cause, Problem, Result};

/// Without the spaces and quotes that come along when a value is pasted.
pub fn tidy(pasted: &str) -> &str {
    let quotes = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];
    let mut text = pasted;
    loop {
        text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
        match quotes
            .iter()
            .find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close))
        {
            Some(inner) => text = inner,
            None => return text,
        }
    }
}

/// A level that needs them is in backticks, as in Spark.
pub fn dotted(name: &[String]) -> String {
    let is_bare = |level: &str| {
        !level.is_empty()
            && level
                .chars()
                .all(|one| one.is_alphanumeric() || "_-$".contains(one))
    };
    let levels = name.iter().map(|level| {
        if is_bare(level) {
            level.clone()
        } else {
            crate::quoting::quoted("`", level)
        }
    });
    levels.collect::<Vec<_>>().join(".")
}

/// Of a table's name, where quotes around the whole of `"db.table"` came along with the pasting.
pub fn levels(text: &str) -> Result<Vec<String>> {
    path(
        Some(tidy(text))
            .filter(|inner| !inner.contains(['`', '"']))
            .unwrap_or(text),
    )
}

/// Undoes [`dotted`], and takes double quotes too. An empty text has no levels.
pub fn path(text: &str) -> Result<Vec<String>> {
    let (mut name, mut letters) = (Vec::new(), text.trim().chars().peekable());
    while letters.peek().is_some() {
        let mut level = String::new();
        if let Some(quote) = letters.next_if(|one| matches!(one, '`' | '"')) {
            loop {
                match letters.next() {
                    None => {
                        return Err(Problem::new(
                            Cause::BadInput,
                            "a quote in the name is not closed",
                        ));
                    }
                    Some(one) if one == quote && letters.next_if_eq(&quote).is_none() => break,
                    Some(one) => level.push(one),
                }
            }
        }
        level.push_str(
            letters
                .by_ref()
                .take_while(|one| *one != '.')
                .collect::<String>()
                .trim(),
        );
        if level.is_empty() {
            return Err(Problem::new(Cause::BadInput, "a part of the name is empty")
                .remedy("Write it as namespace.table."));
        }
        name.push(level);
    }
    Ok(name)
}
