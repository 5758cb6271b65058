//! Settings as users have them at hand: PyIceberg's YAML, Spark, Flink or Trino properties, or shell variables.

use icesonde_core::{Cause, Problem, Result};
use saphyr_parser::{Event, Parser};

use super::aliases::{find, is_understood, translate};
use super::{ConnectionSettings, REGION, URI, WAREHOUSE};
use crate::address::find_metadata_location;
use crate::{bad_input, tidy};

const MAX_BYTES: usize = 200_000;
const MAX_DEPTH: usize = 16;
/// Stands for a value that the text does not hold.
const VARIABLE: &str = "${}";

type Pairs = Vec<(String, String)>;

/// One catalog's settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastedCatalog {
    /// Empty if the text names no catalog.
    pub name: String,
    pub location: String,
    pub settings: ConnectionSettings,
    /// What could not be taken over.
    pub notes: Vec<Problem>,
}

/// At least one, those that can be opened first. What belongs to no catalog goes to each.
pub fn parse(text: &str) -> Result<Vec<PastedCatalog>> {
    if text.len() > MAX_BYTES {
        return Err(Problem::new(
            Cause::TooLarge,
            format!("pasted settings are limited to {} kB", MAX_BYTES / 1000),
        )
        .remedy("Paste only the catalog's part."));
    }
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace(['\r'], "\n")
        .replace('\u{a0}', " ");
    let text = text.replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    let text = String::from_iter(
        text.split_inclusive('\n')
            .filter(|line| !line.trim_start().starts_with("```")),
    );
    let understood = |pairs: Pairs| -> Pairs {
        pairs
            .into_iter()
            .filter(|(key, _)| is_wanted(key))
            .collect()
    };
    let (nested, lines) = (
        understood(yaml_pairs(&text).unwrap_or_default()),
        understood(line_pairs(&text)),
    );
    let is_nested =
        nested.iter().any(|(key, _)| key.starts_with("catalog")) || nested.len() > lines.len();
    if !is_nested && text.lines().any(|line| line.trim_end() == "catalog:") {
        return Err(bad_input("the YAML is not valid, or names no catalog settings")
            .remedy("Check its indentation, which must be spaces, and that each colon has a space after it."));
    }
    let pairs = if is_nested { nested } else { lines };

    let mut names: Vec<String> = Vec::new();
    for (name, _) in pairs.iter().map(|(key, _)| split_key(key)) {
        names.extend(Some(name).filter(|name| !name.is_empty() && !names.contains(name)));
    }
    let location = find_metadata_location(&text).unwrap_or_default();
    if pairs.is_empty() && location.is_empty() {
        return Err(bad_input("no setting was recognised in the text").remedy(
            "Paste a .pyiceberg.yaml, Spark or Flink catalog settings, or export AWS_… lines.",
        ));
    }
    names.extend(names.is_empty().then(String::new));
    let of = |name: &str| {
        let mut all: Vec<_> = pairs
            .iter()
            .map(|(key, value)| (split_key(key), value))
            .collect();
        all.retain(|((owner, _), _)| owner.is_empty() || owner == name);
        all.sort_by_key(|((owner, _), _)| !owner.is_empty());
        all.into_iter()
            .map(|((_, key), value)| (key, value.clone()))
            .collect::<Pairs>()
    };
    let mut all: Vec<_> = names
        .iter()
        .map(|name| catalog(name, of(name), location))
        .collect();
    all.sort_by_key(|one| one.location.is_empty() && !one.settings.has(URI));
    Ok(all)
}

/// Whether text that was pasted into a one-line field is settings, and not that field's value.
pub fn is_settings(text: &str) -> bool {
    let Ok(all) = parse(text) else { return false };
    let is_address = text
        .split('=')
        .next()
        .is_some_and(|start| start.contains("://"));
    text.trim().contains(['\n', '\r'])
        || text.contains('=') && !is_address && all.iter().any(|one| !one.settings.is_empty())
}

pub(crate) fn hive_metastore_unsupported() -> Problem {
    Problem::new(Cause::Unsupported, "a browser cannot speak Hive Metastore's Thrift").remedy(
        "Open the table's metadata_location, which SHOW TBLPROPERTIES in Hive gives, or use a REST front such as Amoro or Gravitino.",
    )
}

fn catalog(name: &str, mut pairs: Pairs, location: &str) -> PastedCatalog {
    let mut notes = Vec::new();
    pairs.retain(|(key, value)| {
        let rest = tidy(value).strip_prefix('$').unwrap_or_default();
        let is_name = rest.len() > 1
            && rest
                .chars()
                .all(|one| one.is_ascii_uppercase() || one.is_ascii_digit() || one == '_');
        let is_variable = is_name || value.contains("${") || value.contains("$(");
        notes.extend(is_variable.then(|| {
            bad_input(format!("{key} names a variable")).remedy("Type its value in the form.")
        }));
        !is_variable
    });
    let kinds = [
        "catalog-type",
        "catalog-impl",
        "iceberg.catalog.type",
        "type",
    ];
    let kind = kinds
        .iter()
        .find_map(|key| find(&pairs, key))
        .unwrap_or_default()
        .to_ascii_lowercase();
    let account = find(&pairs, "glue.id").unwrap_or_default().to_owned();
    let mut settings = translate(pairs);
    let uri = settings.get(URI).to_owned();
    let is_other = ["sql", "jdbc", "nessie", "dynamodb", "bigquery"]
        .iter()
        .any(|other| kind.contains(other));
    if kind.contains("glue") && uri.is_empty() {
        let region = Some(settings.get(REGION))
            .filter(|region| !region.is_empty())
            .unwrap_or("us-east-1");
        let uri = format!("https://glue.{region}.amazonaws.com/iceberg");
        settings = settings.with(URI, &uri).with(WAREHOUSE, &account);
    } else if kind.contains("hive") || uri.starts_with("thrift:") {
        notes.push(hive_metastore_unsupported());
        settings.set(URI, "");
    } else if is_other || (uri.contains("://") && !uri.starts_with("http")) {
        notes.push(
            Problem::new(
                Cause::Unsupported,
                "a browser cannot reach this kind of catalog",
            )
            .remedy("Its warehouse can be listed instead, where each table's version is a guess."),
        );
        settings.set(URI, "");
    }
    if settings.has(URI) && location.is_empty() {
        return PastedCatalog {
            name: name.to_owned(),
            location: String::new(),
            settings,
            notes,
        };
    }
    let location = if location.is_empty() {
        settings.get(WAREHOUSE)
    } else {
        location
    }
    .to_owned();
    PastedCatalog {
        name: name.to_owned(),
        location,
        settings: settings.for_store().with(WAREHOUSE, ""),
        notes,
    }
}

/// The catalog that a key belongs to, if any, and the rest of it.
fn split_key(key: &str) -> (String, String) {
    let key = key
        .strip_prefix("$Env:")
        .or(key.strip_prefix("$env:"))
        .unwrap_or(key);
    if let Some((name, rest)) = key
        .strip_prefix("PYICEBERG_CATALOG__")
        .and_then(|rest| rest.split_once("__"))
    {
        return (
            name.to_lowercase(),
            rest.to_lowercase().replace("__", ".").replace('_', "-"),
        );
    }
    let prefixes = ["spark.sql.catalog.", "catalog.", "catalogs."];
    let named = prefixes
        .iter()
        .find_map(|prefix| key.strip_prefix(prefix)?.split_once('.'));
    let (name, rest) = named.unwrap_or(("", key));
    (
        name.to_owned(),
        rest.trim_start_matches("spark.")
            .trim_start_matches("hadoop.")
            .to_owned(),
    )
}

fn is_wanted(key: &str) -> bool {
    is_understood(&split_key(key).1)
}

/// Each scalar, under its path with dots. A list's items go by their `name`. JSON is YAML too.
fn yaml_pairs(text: &str) -> Option<Pairs> {
    // For each open collection: whether it is a list, and the key or name that it is at.
    let (mut open, mut pairs) = (Vec::<(bool, Option<String>)>::new(), Pairs::new());
    for event in Parser::new_from_str(text) {
        let value = match event.ok()?.0 {
            Event::MappingStart(..) | Event::SequenceStart(..) if open.len() == MAX_DEPTH => {
                return None;
            }
            start @ (Event::MappingStart(..) | Event::SequenceStart(..)) => {
                open.push((matches!(start, Event::SequenceStart(..)), None));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => open.pop().and(None),
            Event::Scalar(text, ..) => Some(text.into_owned()),
            Event::Alias(_) => Some(VARIABLE.to_owned()),
            _ => continue,
        };
        let path = open
            .iter()
            .filter_map(|(_, key)| key.as_deref())
            .collect::<Vec<_>>()
            .join(".");
        match (&mut open[..], value) {
            ([.., (false, key @ None)], value) => *key = value,
            ([.., (true, name), (false, key)], Some(value)) if key.as_deref() == Some("name") => {
                (*name, *key) = (Some(value), None);
            }
            ([.., (false, key)], value) => {
                pairs.extend(
                    value
                        .filter(|value| !matches!(&**value, "~" | "null"))
                        .map(|value| (path, value)),
                );
                *key = None;
            }
            _ => {}
        }
    }
    Some(pairs)
}

/// A comment opens at the start of a word, as `/*` may also be in a path or a key.
fn without_block_comments(mut text: &str) -> String {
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

fn line_pairs(text: &str) -> Pairs {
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
fn quoted_pairs(line: &str) -> Pairs {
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
fn shell_pairs(line: &str) -> Pairs {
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
