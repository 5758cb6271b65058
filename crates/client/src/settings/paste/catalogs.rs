//! Settings as users have them at hand: PyIceberg's YAML, Spark, Flink or Trino properties, or shell variables.

use icesonde_core::name::tidy;
use icesonde_core::{Cause, Problem, Result};

use super::lines::line_pairs;
use super::pairs::{Pairs, is_wanted, split_key};
use super::yaml::yaml_pairs;
use crate::hive::{find_metadata_location, hive_metastore_unsupported};
use crate::settings::aliases::{find, translate};
use crate::settings::names::{REGION, URI, WAREHOUSE};
use crate::settings::values::ConnectionSettings;

const MAX_BYTES: usize = 200_000;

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
        return Err(Problem::bad_input("the YAML is not valid, or names no catalog settings")
            .remedy("Check its indentation, which must be spaces, and that each colon has a space after it."));
    }
    let pairs = if is_nested { nested } else { lines };

    let mut names: Vec<String> = Vec::new();
    for (name, _) in pairs.iter().map(|(key, _)| split_key(key)) {
        names.extend(Some(name).filter(|name| !name.is_empty() && !names.contains(name)));
    }
    let location = find_metadata_location(&text).unwrap_or_default();
    if pairs.is_empty() && location.is_empty() {
        return Err(
            Problem::bad_input("no setting was recognised in the text").remedy(
                "Paste a .pyiceberg.yaml, Spark or Flink catalog settings, or export AWS_… lines.",
            ),
        );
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
            Problem::bad_input(format!("{key} names a variable"))
                .remedy("Type its value in the form.")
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
