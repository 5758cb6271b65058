//! Regular expressions, in Java's syntax.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use fancy_regex::{Captures, Regex};
use icesonde_core::{Problem, Result};

use super::definition::{Definition, define};
use crate::function::RowArguments;
use crate::problems::{invalid, quoted, unsupported};
use crate::value::SqlValue;

/// How many compiled patterns are cached before the cache is emptied.
const MAX_CACHED_PATTERNS: usize = 64;

/// The `regexp_` functions, whose first argument is the text and whose second is the pattern.
pub(super) const ALL: &[Definition] = &[
    define("regexp_like(varchar, varchar) -> boolean", |call| {
        Ok(compile_pattern(call)?
            .is_match(call.text(0))
            .map_err(backtracking_problem)?
            .into())
    }),
    define("regexp_count(varchar, varchar) -> bigint", |call| {
        Ok(find_all(&*compile_pattern(call)?, call.text(0))?
            .len()
            .into())
    }),
    define("regexp_position(varchar, varchar) -> integer", position),
    define("regexp_extract(varchar, varchar) -> varchar", extract),
    define(
        "regexp_extract(varchar, varchar, bigint) -> varchar",
        extract,
    ),
    define(
        "regexp_extract_all(varchar, varchar) -> array(varchar)",
        extract_all,
    ),
    define(
        "regexp_extract_all(varchar, varchar, bigint) -> array(varchar)",
        extract_all,
    ),
    define("regexp_replace(varchar, varchar) -> varchar", replace),
    define(
        "regexp_replace(varchar, varchar, varchar) -> varchar",
        replace,
    ),
    define("regexp_split(varchar, varchar) -> array(varchar)", |call| {
        let found = find_all(&*compile_pattern(call)?, call.text(0))?;
        Ok(split_around(call.text(0), &found).into_iter().collect())
    }),
];

thread_local! {
    /// The compiled patterns, by their text in this library's syntax.
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

/// Compiles the second argument for matching in the first, or takes it from the cache.
fn compile_pattern(call: &RowArguments) -> Result<Rc<Regex>> {
    let refusal = |reason: &str| {
        let detail = format!(
            "the regular expression {} cannot be used ({reason})",
            quoted(call.text(1))
        );
        unsupported(
            detail,
            "Write \\p{L} for a letter and \\d for a digit, and put a backslash before a bracket \
             that stands for itself.",
        )
    };
    let pattern = translate(call.text(1), call.text(0)).map_err(refusal)?;
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(&pattern) {
            return Ok(regex.clone());
        }
        let regex = Rc::new(Regex::new(&pattern).map_err(|_| refusal("it is not well formed"))?);
        if compiled.len() >= MAX_CACHED_PATTERNS {
            compiled.clear();
        }
        compiled.insert(pattern, regex.clone());
        Ok(regex)
    })
}

/// Rewrites a pattern from Java's syntax to this library's, or gives the reason why the two would
/// differ. In Trino `\d`, `\w` and `\s` are ASCII, and `$` also matches before a last line break.
/// That needs a slower matcher, so the pattern gets it only if the `text` to be searched ends with
/// a line break.
fn translate(pattern: &str, text: &str) -> std::result::Result<String, &'static str> {
    let ends_with_break = text.ends_with('\n');
    let mut translated = String::new();
    let mut class_depth = 0;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        match character {
            '\\' => match characters.next().ok_or("it ends with a backslash")? {
                'd' => translated += "[0-9]",
                'D' => translated += "[^0-9]",
                'w' => translated += "[0-9A-Za-z_]",
                'W' => translated += "[^0-9A-Za-z_]",
                's' => translated += r"[\t-\r\x20]",
                'S' => translated += r"[^\t-\r\x20]",
                'Z' => translated += r"(?=\n?\z)",
                'Q' => {
                    let (literal, after) = characters
                        .as_str()
                        .split_once(r"\E")
                        .unwrap_or((characters.as_str(), ""));
                    translated.extend(literal.chars().map(hex_escape));
                    characters = after.chars();
                }
                kind @ ('p' | 'P') => {
                    let (name, after) = characters
                        .as_str()
                        .split_once('}')
                        .ok_or(r"\p needs a name in braces")?;
                    translated += &format!(r"\{kind}{name}}}");
                    characters = after.chars();
                }
                // These escapes mean the same in both syntaxes.
                known if "AzbBfnrtuxk123456789".contains(known) => translated.extend(['\\', known]),
                other if other.is_ascii_alphanumeric() => {
                    return Err("it has an escape that is not supported");
                }
                other => translated += &hex_escape(other),
            },
            '[' if rest.starts_with(':') && rest.contains(":]") => {
                return Err("POSIX classes are not supported");
            }
            '[' => {
                class_depth += 1;
                translated.push('[');
            }
            ']' if class_depth > 0 && !translated.ends_with('[') && !translated.ends_with("[^") => {
                class_depth -= 1;
                translated.push(']');
            }
            '-' if class_depth > 0 && rest.starts_with('-') => {
                return Err("a class has two hyphens in a row");
            }
            '~' if class_depth > 0 => translated += &hex_escape('~'),
            _ if class_depth > 0 => translated.push(character),
            '{' if rest.starts_with(',') => translated += &hex_escape('{'),
            '(' if has_flag(rest, "xUR") => return Err("only the flags i, m and s are supported"),
            '$' if ends_with_break && !pattern.split('(').any(|group| has_flag(group, "m")) => {
                translated += r"(?=\n?\z)"
            }
            '^' if ends_with_break => translated += r"(?:^(?!\z))",
            _ => translated.push(character),
        }
    }
    Ok(translated)
}

/// Whether what follows an opening bracket sets one of the flags.
fn has_flag(group: &str, flags: &str) -> bool {
    group.strip_prefix('?').is_some_and(|rest| {
        rest.chars()
            .take_while(char::is_ascii_alphabetic)
            .any(|flag| flags.contains(flag))
    })
}

/// Writes the character by its code, so that it has no special meaning.
fn hex_escape(character: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(character))
}

fn backtracking_problem(_: fancy_regex::Error) -> Problem {
    unsupported(
        "the regular expression backtracks too often",
        "Leave out its back references and look-arounds.",
    )
}

/// Finds all matches. As in Java, an empty match may come straight after another match.
fn find_all<'t>(regex: &Regex, text: &'t str) -> Result<Vec<Captures<'t>>> {
    let mut found = Vec::new();
    let mut start = 0;
    while start <= text.len()
        && let Some(groups) = regex
            .captures_from_pos(text, start)
            .map_err(backtracking_problem)?
        && let Some(whole) = groups.get(0)
    {
        let step = if whole.range().is_empty() {
            text[whole.end()..].chars().next().map_or(1, char::len_utf8)
        } else {
            0
        };
        start = whole.end() + step;
        found.push(groups);
    }
    Ok(found)
}

/// Gives the parts of the text around the matches. There is one more part than matches.
fn split_around<'t>(text: &'t str, matches: &[Captures]) -> Vec<&'t str> {
    let mut parts = Vec::new();
    let mut copied = 0;
    for whole in matches.iter().filter_map(|groups| groups.get(0)) {
        parts.push(&text[copied..whole.start()]);
        copied = whole.end();
    }
    parts.push(&text[copied..]);
    parts
}

fn group_number(number: i128, regex: &Regex) -> Result<usize> {
    let known = usize::try_from(number)
        .ok()
        .filter(|number| *number < regex.captures_len());
    known.ok_or_else(|| invalid(format!("the regular expression has no group {number}")))
}

fn position(call: &RowArguments) -> Result<SqlValue> {
    let text = call.text(0);
    let position = match compile_pattern(call)?
        .find(text)
        .map_err(backtracking_problem)?
    {
        Some(found) if !text.is_empty() => text[..found.start()].chars().count() as i128 + 1,
        _ => -1,
    };
    Ok(position.into())
}

fn extract(call: &RowArguments) -> Result<SqlValue> {
    let regex = compile_pattern(call)?;
    let group = group_number(call.integer(2), &regex)?;
    let groups = regex.captures(call.text(0)).map_err(backtracking_problem)?;
    Ok(groups
        .and_then(|groups| groups.get(group))
        .map(|found| found.as_str())
        .into())
}

fn extract_all(call: &RowArguments) -> Result<SqlValue> {
    let regex = compile_pattern(call)?;
    let group = group_number(call.integer(2), &regex)?;
    Ok(find_all(&regex, call.text(0))?
        .iter()
        .map(|groups| groups.get(group).map(|found| found.as_str()))
        .collect())
}

fn replace(call: &RowArguments) -> Result<SqlValue> {
    let regex = compile_pattern(call)?;
    let matches = find_all(&regex, call.text(0))?;
    let mut replaced = String::new();
    for (index, part) in split_around(call.text(0), &matches).into_iter().enumerate() {
        replaced += part;
        if let Some(groups) = matches.get(index) {
            replaced += &expand(call.text(2), groups, &regex)?;
            call.check_result_size(replaced.len() as i128)?;
        }
    }
    Ok(replaced.into())
}

/// Fills in a replacement. It has `$1` or `${name}` for a group, and a backslash before a character
/// that stands for itself.
fn expand(replacement: &str, groups: &Captures, regex: &Regex) -> Result<String> {
    let malformed = || {
        invalid(format!(
            "the replacement {} is not valid",
            quoted(replacement)
        ))
        .with_remedy(r"Write $1 for a group, and \$ for a dollar sign.")
    };
    let mut expanded = String::new();
    let mut characters = replacement.chars().peekable();
    while let Some(character) = characters.next() {
        let number = match character {
            '$' if characters.next_if_eq(&'{').is_some() => {
                let name: String = characters
                    .by_ref()
                    .take_while(|next| *next != '}')
                    .collect();
                regex
                    .capture_names()
                    .position(|known| known == Some(&name))
                    .ok_or_else(malformed)?
            }
            '$' => {
                let first = characters
                    .next()
                    .and_then(|digit| digit.to_digit(10))
                    .ok_or_else(malformed)?;
                let mut number = group_number(first.into(), regex)?;
                // A further digit belongs to the number only if there is such a group.
                while let Some(longer) = characters
                    .peek()
                    .and_then(|digit| digit.to_digit(10))
                    .map(|digit| number * 10 + digit as usize)
                    && longer < regex.captures_len()
                {
                    number = longer;
                    characters.next();
                }
                number
            }
            '\\' => {
                expanded.push(characters.next().ok_or_else(malformed)?);
                continue;
            }
            _ => {
                expanded.push(character);
                continue;
            }
        };
        expanded += groups.get(number).map_or("", |found| found.as_str());
    }
    Ok(expanded)
}
