//! What the user has said about a CSV file. Whatever is left unsaid is found from the file.

use icesonde_core::{Cause, Problem, Result};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CsvOptions {
    pub(crate) header: Option<bool>,
    pub(crate) delimiter: Option<u8>,
    /// The inner `None` says that no cell is in quotes.
    pub(crate) quote: Option<Option<u8>>,
    /// What stands before a quote that is part of the text. A doubled quote is always taken.
    pub(crate) escape: Option<u8>,
    /// How many lines come before the header, or before the first row if there is none.
    pub(crate) skip: Option<usize>,
}

impl CsvOptions {
    pub const NAMES: [&str; 5] = ["header", "delimiter", "quote", "escape", "skip"];

    /// From names and values as they were typed. DuckDB's `delim` and Spark's `sep` stand for `delimiter`.
    pub fn parse<'a>(given: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let mut options = Self::default();
        for (name, value) in given {
            let unfit = |remedy: &str| bad(format!("{name} cannot be \"{value}\"")).remedy(remedy);
            let one_character = || character(value).ok_or_else(|| unfit(ONE_CHARACTER));
            let is_none = value.is_empty() || value.eq_ignore_ascii_case("none");
            let is_repeated =
                match &*name.to_lowercase() {
                    "header" => {
                        let has_header = value
                            .to_lowercase()
                            .parse()
                            .map_err(|_| unfit("Give true or false."))?;
                        options.header.replace(has_header).is_some()
                    }
                    "delimiter" | "delim" | "sep" => {
                        options.delimiter.replace(one_character()?).is_some()
                    }
                    "quote" if is_none => options.quote.replace(None).is_some(),
                    "quote" => options.quote.replace(Some(one_character()?)).is_some(),
                    "escape" if is_none => false,
                    "escape" => options.escape.replace(one_character()?).is_some(),
                    "skip" => {
                        let lines = value
                            .parse()
                            .map_err(|_| unfit("Give a number of lines."))?;
                        options.skip.replace(lines).is_some()
                    }
                    _ => {
                        return Err(bad(format!("there is no CSV setting {name}")).remedy(
                            format!("The settings are {} and types.", Self::NAMES.join(", ")),
                        ));
                    }
                };
            if is_repeated {
                return Err(bad(format!("{name} is given twice")).remedy("Give it once."));
            }
        }
        if options.delimiter.is_some()
            && [options.quote(), options.escape].contains(&options.delimiter)
        {
            return Err(
                bad("the delimiter is also the quote or the escape".to_owned())
                    .remedy("Give each its own character."),
            );
        }
        Ok(options)
    }

    pub(crate) fn quote(&self) -> Option<u8> {
        self.quote.unwrap_or(Some(b'"'))
    }
}

const ONE_CHARACTER: &str =
    "Give one ASCII character that is no line end, or tab, space, or a code such as \\u0001.";

fn character(text: &str) -> Option<u8> {
    let code = |prefix, radix| u8::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let byte = match text.as_bytes() {
        [only] => *only,
        b"\\t" | b"tab" => b'\t',
        b"space" => b' ',
        // Spark reads '\\' as one backslash, so its users type two.
        b"\\\\" => b'\\',
        _ => code("\\u", 16)
            .or_else(|| code("\\x", 16))
            .or_else(|| code("\\", 8))?,
    };
    (byte.is_ascii() && !matches!(byte, b'\r' | b'\n')).then_some(byte)
}

fn bad(detail: String) -> Problem {
    Problem::new(Cause::BadInput, detail)
}

/// A sentence that follows a remedy which names a setting.
pub(crate) const WHERE_TO_SET: &str =
    "Settings go in read_csv('file', …) in a query, or in an import's form.";
