//! Finds keys and values line by line: in properties, shell commands, SQL and code.

use super::pairs::{PastedKey, PastedPairs, VARIABLE, is_wanted, only_wanted};
use crate::java_properties;

const COMMENT_STARTS: [&str; 10] = [
    "#", ";", "//", "-- ", "--'", "::", "REM ", "rem ", "@REM ", "@rem ",
];
/// What each shell puts before the name of a variable that it sets.
const ASSIGNMENT_STARTS: [&str; 7] = [
    "export ", "SET ", "set ", "SETX ", "setx ", "$Env:", "$env:",
];

/// A string in a line of SQL or code.
struct QuotedString<'a> {
    text: String,
    /// The code between this string and the next, or a comment, without spaces at its ends.
    code_after: &'a str,
}

/// Gives the wanted pairs of every line that is no comment.
pub(super) fn line_pairs(text: &str) -> PastedPairs {
    let mut pairs = PastedPairs::new();
    // Each profile of an AWS credentials file counts as a catalog, so that their keys do not mix.
    let mut profile_prefix = String::new();

    for line in without_block_comments(text).lines() {
        let line = line.trim().trim_end_matches('\\').trim_end();
        if COMMENT_STARTS.iter().any(|start| line.starts_with(start)) {
            continue;
        }
        if let Some(profile) = profile_heading(line) {
            profile_prefix = format!("catalog.{}.", profile.replace('.', "_"));
            continue;
        }

        for (key, value) in pairs_of_line(line) {
            let PastedKey { catalog, property } = PastedKey::parse(&key);
            if catalog.is_empty() {
                pairs.push((format!("{profile_prefix}{property}"), value));
            } else {
                pairs.push((key, value));
            }
        }
    }
    pairs
}

/// Takes out each `/* … */`. A comment opens at the start of a word, as `/*` may also be in a path
/// or a key.
fn without_block_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once("/*") {
        let starts_word = before
            .chars()
            .last()
            .is_none_or(|last| last.is_whitespace() || matches!(last, ',' | '('));
        kept.push_str(before);
        if starts_word && let Some((_, after_comment)) = after.split_once("*/") {
            kept.push(' ');
            text = after_comment;
        } else {
            kept.push_str("/*");
            text = after;
        }
    }
    kept + text
}

/// Reads the name in `[name]` or `[profile name]`.
fn profile_heading(line: &str) -> Option<&str> {
    let (name, _) = line.strip_prefix('[')?.split_once(']')?;
    let is_heading = !name.contains(['"', '=']);
    is_heading.then(|| name.trim_start_matches("profile "))
}

/// Reads a line as SQL or code, or else as a property or as a shell's command, whichever fits.
fn pairs_of_line(line: &str) -> PastedPairs {
    let quoted = quoted_pairs(line);
    if !quoted.is_empty() {
        return quoted;
    }

    let shell = only_wanted(shell_pairs(line));
    let is_shell_variable = |key: &str| !key.contains(char::is_lowercase) || key.starts_with('$');
    // `AWS_REGION= eu-west-1` is no shell, but its meaning as a property is plain.
    let is_shell = shell.len() >= 2
        || shell
            .iter()
            .any(|(key, value)| is_shell_variable(key) && !value.is_empty());
    if is_shell {
        return shell;
    }

    let assignment = ASSIGNMENT_STARTS
        .iter()
        .find_map(|start| line.strip_prefix(start))
        .unwrap_or(line);
    match java_properties::parse_line(assignment.trim_end_matches(';')) {
        Some((key, value)) if is_wanted(&key) => vec![(key, value)],
        _ => shell,
    }
}

/// Reads the wanted pairs of `'key' = 'value'` in SQL, and of `("key", "value")` or `"key":
/// "value"` in code.
fn quoted_pairs(line: &str) -> PastedPairs {
    let mut pairs = PastedPairs::new();
    let mut strings = quoted_strings(line).into_iter();
    while let Some(key) = strings.next() {
        if let Some(code) = key.code_after.strip_prefix(['=', ',', ':'])
            && is_wanted(&key.text)
        {
            let value = if code.is_empty() {
                strings.next().map(string_value)
            } else {
                unquoted_value(code)
            };
            if let Some(value) = value {
                pairs.push((key.text, value));
            }
        }
    }
    pairs
}

/// Gives a string's text, unless the code after it goes on to compute the value.
fn string_value(string: QuotedString) -> String {
    let code = string.code_after;
    if code.starts_with(['+', '%']) || code.starts_with(".format") {
        VARIABLE.to_owned()
    } else {
        string.text
    }
}

/// Reads a value that is code: a boolean, or the name of a variable. Anything else gives `None`.
fn unquoted_value(code: &str) -> Option<String> {
    let word = code.split([',', ')', '}']).next().unwrap_or_default();
    match word.trim().to_ascii_lowercase().as_str() {
        flag @ ("true" | "false") => Some(flag.to_owned()),
        "null" | "none" => None,
        name => name
            .starts_with(|first: char| first.is_alphabetic() || first == '_')
            .then(|| VARIABLE.to_owned()),
    }
}

/// Finds the strings in a line, up to a comment or to a quote that is not closed.
fn quoted_strings(line: &str) -> Vec<QuotedString<'_>> {
    let mut strings: Vec<QuotedString> = Vec::new();
    let mut rest = line;
    loop {
        let (code, from_quote) = rest.split_at(rest.find(['\'', '"']).unwrap_or(rest.len()));
        let comment_start = ["#", "-- ", "//"]
            .iter()
            .filter_map(|start| code.find(start))
            .min();
        if let Some(previous) = strings.last_mut() {
            previous.code_after = code[..comment_start.unwrap_or(code.len())].trim();
        }
        if comment_start.is_some() {
            break;
        }

        let Some((quote, after_quote)) = from_quote.split_at_checked(1) else {
            break;
        };
        let Some((text, after_string)) = after_quote.split_once(quote) else {
            break;
        };
        match strings.last_mut() {
            // SQL doubles a quote to escape it.
            Some(previous) if code.is_empty() => {
                previous.text.push_str(quote);
                previous.text.push_str(text);
            }
            _ => strings.push(QuotedString {
                text: text.replace("\\/", "/"),
                code_after: "",
            }),
        }
        rest = after_string;
    }
    strings
}

/// Reads the pairs of `export A=1 B=2` and of `--conf key=value`.
fn shell_pairs(line: &str) -> PastedPairs {
    let words = shlex::split(line).unwrap_or_default();
    let pairs = words.iter().filter_map(|word| {
        let assignment = word.trim_start_matches("--conf=").trim_end_matches(';');
        let (key, value) = assignment.split_once('=')?;
        Some((key.to_owned(), value.to_owned()))
    });
    pairs.collect()
}
