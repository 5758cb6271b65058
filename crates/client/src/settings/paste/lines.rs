//! Finds keys and values line by line.

use super::pairs::{Pairs, VARIABLE, is_wanted, split_key};

/// A comment opens at the start of a word, as `/*` may also be in a path or a key.
pub(crate) fn without_block_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once("/*") {
        let is_comment = before
            .chars()
            .last()
            .is_none_or(|last| last.is_whitespace() || matches!(last, ',' | '('));
        let end = after.split_once("*/").filter(|_| is_comment);
        kept.extend([before, if end.is_some() { " " } else { "/*" }]);
        text = end.map_or(after, |(_, rest)| rest);
    }
    kept + text
}

pub(crate) fn line_pairs(text: &str) -> Pairs {
    let text = without_block_comments(text);
    let lines = text
        .lines()
        .map(|line| line.trim().trim_end_matches('\\').trim_end());
    let comments = [
        "#", ";", "//", "-- ", "--'", "::", "REM ", "rem ", "@REM ", "@rem ",
    ];
    let lines = lines.filter(|line| !comments.iter().any(|comment| line.starts_with(comment)));
    let of_line = |line: &str| {
        let wanted = |pairs: Pairs| -> Pairs {
            pairs
                .into_iter()
                .filter(|(key, _)| is_wanted(key))
                .collect()
        };
        let (quoted, shell) = (wanted(quoted_pairs(line)), wanted(shell_pairs(line)));
        let bare = [
            "export ", "SET ", "set ", "SETX ", "setx ", "$Env:", "$env:",
        ]
        .iter()
        .find_map(|word| line.strip_prefix(word))
        .unwrap_or(line);
        let is_variable =
            |key: &str| !key.contains(|one: char| one.is_lowercase()) || key.starts_with('$');
        match crate::java_properties::property(bare.trim_end_matches(';'))
            .filter(|(key, _)| is_wanted(key))
        {
            _ if !quoted.is_empty() => quoted,
            // `AWS_REGION= eu-west-1` is no shell, but its meaning is plain.
            Some(pair)
                if shell.len() < 2
                    && !shell
                        .iter()
                        .any(|(key, value)| is_variable(key) && !value.is_empty()) =>
            {
                vec![pair]
            }
            _ => shell,
        }
    };
    // Each profile of an AWS credentials file counts as a catalog, so that their keys do not mix.
    let (mut owner, mut pairs) = (String::new(), Pairs::new());
    for line in lines {
        match line
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
            .filter(|(name, _)| !name.contains(['"', '=']))
        {
            Some((name, _)) => {
                owner = format!(
                    "catalog.{}.",
                    name.trim_start_matches("profile ").replace('.', "_")
                )
            }
            None => {
                pairs.extend(
                    of_line(line)
                        .into_iter()
                        .map(|(key, value)| match split_key(&key) {
                            (name, key) if name.is_empty() => (format!("{owner}{key}"), value),
                            _ => (key, value),
                        }),
                )
            }
        }
    }
    pairs
}

/// `'key' = 'value'` in SQL, and `("key", "value")` or `"key": "value"` in code.
pub(crate) fn quoted_pairs(line: &str) -> Pairs {
    // Each string, with the code that follows it.
    let (mut strings, mut rest) = (Vec::<(String, &str)>::new(), line);
    loop {
        let (code, from) = rest.split_at(rest.find(['\'', '"']).unwrap_or(rest.len()));
        let comment = ["#", "-- ", "//"]
            .iter()
            .filter_map(|mark| code.find(mark))
            .min();
        if let Some((_, after)) = strings.last_mut() {
            *after = code[..comment.unwrap_or(code.len())].trim();
        }
        let Some((quote, from)) = from.split_at_checked(1).filter(|_| comment.is_none()) else {
            break;
        };
        let Some((inner, after)) = from.split_once(quote) else {
            break;
        };
        match strings.last_mut() {
            // SQL doubles a quote to escape it.
            Some((last, _)) if code.is_empty() => *last = format!("{last}{quote}{inner}"),
            _ => strings.push((inner.replace("\\/", "/"), "")),
        }
        rest = after;
    }
    let (mut pairs, mut strings) = (Pairs::new(), strings.into_iter());
    while let Some((key, code)) = strings.next() {
        let Some(code) = code
            .strip_prefix(['=', ',', ':'])
            .filter(|_| is_wanted(&key))
        else {
            continue;
        };
        let word = code
            .split([',', ')', '}'])
            .next()
            .unwrap_or_default()
            .trim();
        let value = match word.to_ascii_lowercase().as_str() {
            "" if code.is_empty() => strings.next().map(|(text, after)| {
                if after.starts_with(['+', '%']) || after.starts_with(".format") {
                    VARIABLE.to_owned()
                } else {
                    text
                }
            }),
            flag @ ("true" | "false") => Some(flag.to_owned()),
            "null" | "none" => None,
            name => name
                .starts_with(|first: char| first.is_alphabetic() || first == '_')
                .then(|| VARIABLE.to_owned()),
        };
        pairs.extend(value.map(|value| (key, value)));
    }
    pairs
}

/// `export A=1 B=2`, and `--conf key=value`.
pub(crate) fn shell_pairs(line: &str) -> Pairs {
    let words = shlex::split(line).unwrap_or_default();
    let pairs = words.iter().filter_map(|word| {
        word.trim_start_matches("--conf=")
            .trim_end_matches(';')
            .split_once('=')
    });
    pairs
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}
