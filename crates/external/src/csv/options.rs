//! Parses what the user has said about a CSV file.

use icesonde_core::{Problem, Result};

/// The sentence that follows a remedy which names a setting.
pub(super) const WHERE_TO_SET: &str =
    "Settings go in read_csv('file', …) in a query, or in an import's form.";

const ONE_CHARACTER: &str =
    "Enter one ASCII character other than a line break, or tab, space, or a code such as \\u0001.";

/// The user's settings for reading CSV. Whatever is left unsaid is found from the file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CsvOptions {
    pub(super) header: Option<bool>,
    pub(super) delimiter: Option<u8>,
    /// The inner `None` says that no cell is in quotes.
    quote: Option<Option<u8>>,
    /// What stands before a quote that is part of the text. A doubled quote is always taken.
    pub(super) escape: Option<u8>,
    /// How many lines come before the header, or before the first row if there is none.
    pub(super) skip: Option<usize>,
}

impl CsvOptions {
    /// The names of the settings that [`Self::parse`] takes, without their aliases.
    pub const NAMES: [&str; 5] = ["header", "delimiter", "quote", "escape", "skip"];

    /// Parses names and values as they were typed. DuckDB's `delim` and Spark's `sep` stand for
    /// `delimiter`. An unknown or repeated name is an error, and so is a value that does not fit.
    pub fn parse<'a>(given: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let mut options = Self::default();
        for (name, value) in given {
            options.set(name, value)?;
        }

        let delimiter = options.delimiter;
        if delimiter.is_some() && [options.quote_character(), options.escape].contains(&delimiter) {
            return Err(
                Problem::bad_input("the delimiter is also the quote or the escape")
                    .with_remedy("Use a different character for each."),
            );
        }
        Ok(options)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let invalid = |remedy: &str| {
            Problem::bad_input(format!("{name} cannot be \"{value}\"")).with_remedy(remedy)
        };
        let character = || parse_character(value).ok_or_else(|| invalid(ONE_CHARACTER));
        let is_none = value.is_empty() || value.eq_ignore_ascii_case("none");

        let was_set = match &*name.to_lowercase() {
            "header" => {
                let has_header = value
                    .to_lowercase()
                    .parse()
                    .map_err(|_| invalid("Enter true or false."))?;
                self.header.replace(has_header).is_some()
            }
            "delimiter" | "delim" | "sep" => self.delimiter.replace(character()?).is_some(),
            "quote" if is_none => self.quote.replace(None).is_some(),
            "quote" => self.quote.replace(Some(character()?)).is_some(),
            "escape" if is_none => false,
            "escape" => self.escape.replace(character()?).is_some(),
            "skip" => {
                let lines = value
                    .parse()
                    .map_err(|_| invalid("Enter a number of lines."))?;
                self.skip.replace(lines).is_some()
            }
            _ => {
                let remedy = format!("The settings are {} and types.", Self::NAMES.join(", "));
                return Err(
                    Problem::bad_input(format!("there is no CSV setting {name}"))
                        .with_remedy(remedy),
                );
            }
        };
        if was_set {
            return Err(Problem::bad_input(format!("{name} is given twice"))
                .with_remedy("Set it only once."));
        }
        Ok(())
    }

    /// Returns the character that encloses cells, or `None` if the user has said that none does.
    pub(super) fn quote_character(&self) -> Option<u8> {
        self.quote.unwrap_or(Some(b'"'))
    }

    /// Returns whether the user has said what quotes mean, by giving `quote` or `escape`.
    pub(super) fn is_quote_given(&self) -> bool {
        self.quote.is_some() || self.escape.is_some()
    }
}

/// Parses an ASCII character that is no line end, given as itself, by its name or by its code.
fn parse_character(text: &str) -> Option<u8> {
    let parse_code = |prefix, radix| u8::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let byte = match text.as_bytes() {
        [byte] => *byte,
        b"\\t" | b"tab" => b'\t',
        b"space" => b' ',
        // Spark reads '\\' as one backslash, so its users type two.
        b"\\\\" => b'\\',
        _ => parse_code("\\u", 16)
            .or_else(|| parse_code("\\x", 16))
            .or_else(|| parse_code("\\", 8))?,
    };
    (byte.is_ascii() && !matches!(byte, b'\r' | b'\n')).then_some(byte)
}
