//! A name with several levels, to and from one text with dots between them.

use std::iter::Peekable;
use std::str::Chars;

use crate::quoting::quoted;
use crate::{Problem, Result};

/// Each opening quote, with the one that closes it.
const QUOTE_PAIRS: [(char, char); 5] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];
const BYTE_ORDER_MARK: char = '\u{feff}';
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// Takes off the spaces and quotes that come along when a value is pasted.
pub fn trim_pasted(pasted: &str) -> &str {
    let mut text = pasted;
    loop {
        text = text.trim_matches(is_blank);
        let unquoted = QUOTE_PAIRS
            .iter()
            .find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close));
        match unquoted {
            Some(inner) => text = inner,
            None => return text,
        }
    }
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == BYTE_ORDER_MARK || character == ZERO_WIDTH_SPACE
}

/// Joins a name's levels with dots. A level that needs quotes is in backticks, as in Spark.
pub fn dotted_name(name: &[String]) -> String {
    let levels = name.iter().map(|level| {
        if needs_quotes(level) {
            quoted("`", level)
        } else {
            level.clone()
        }
    });
    levels.collect::<Vec<_>>().join(".")
}

fn needs_quotes(level: &str) -> bool {
    let is_plain = |character: char| character.is_alphanumeric() || "_-$".contains(character);
    level.is_empty() || !level.chars().all(is_plain)
}

/// Splits a table's name into its levels, as [`path`] does. Quotes around the whole of `"db.table"`
/// are taken to have come along with the pasting.
pub fn parse_table_name(text: &str) -> Result<Vec<String>> {
    let unquoted = trim_pasted(text);
    if unquoted.contains(['`', '"']) {
        parse_dotted_name(text)
    } else {
        parse_dotted_name(unquoted)
    }
}

/// Undoes [`dotted`], and takes double quotes too. An empty text has no levels. It fails if a level
/// is empty or a quote is not closed.
pub fn parse_dotted_name(text: &str) -> Result<Vec<String>> {
    let mut name = Vec::new();
    let mut characters = text.trim().chars().peekable();
    while characters.peek().is_some() {
        let mut level = match characters.next_if(|character| matches!(character, '`' | '"')) {
            Some(quote) => read_quoted(&mut characters, quote)?,
            None => String::new(),
        };
        let up_to_dot: String = characters
            .by_ref()
            .take_while(|character| *character != '.')
            .collect();
        level.push_str(up_to_dot.trim());

        if level.is_empty() {
            return Err(Problem::bad_input("a part of the name is empty")
                .with_remedy("Write the name as namespace.table."));
        }
        name.push(level);
    }
    Ok(name)
}

/// Reads up to and including the closing `quote`. A doubled quote stands for one.
fn read_quoted(characters: &mut Peekable<Chars>, quote: char) -> Result<String> {
    let mut text = String::new();
    while let Some(character) = characters.next() {
        if character == quote && characters.next_if_eq(&quote).is_none() {
            return Ok(text);
        }
        text.push(character);
    }
    Err(Problem::bad_input("a quote in the name is not closed"))
}
